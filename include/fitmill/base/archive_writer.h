#pragma once

#include <exception>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "fitmill/base/file.h"

struct archive;

namespace fitmill {

/// Writes a tar.gz file that appears whole, on `commit`, or not at all. The same entries give the
/// same bytes. They are stored as they are: trained weights hardly compress, and trying is twenty
/// times slower.
class ArchiveWriter {
 public:
  explicit ArchiveWriter(const std::filesystem::path& path);
  ArchiveWriter(const ArchiveWriter&) = delete;
  ArchiveWriter& operator=(const ArchiveWriter&) = delete;
  ~ArchiveWriter() = default;

  void add_bytes(const std::string& name, std::string_view bytes);
  void add_file(const std::string& name, const std::filesystem::path& source);
  void add_folder(const std::string& name);
  void commit();

 private:
  void add_header(const std::string& name, unsigned mode, uint64_t size);
  void add_contents(std::string_view bytes);
  void check(int64_t status) const;

  std::filesystem::path path_;
  AtomicFile file_;
  /// Exceptions must not cross libarchive, so that of a failed write is kept here.
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> handle_;
};

}  // namespace fitmill
