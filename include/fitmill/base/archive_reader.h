#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "fitmill/base/error.h"

struct archive;

namespace fitmill {

/// Reads a tar file, compressed with gzip or not. Its errors do not name the file.
class ArchiveReader {
 public:
  struct Entry {
    std::filesystem::path name;
    /// As in stat(2). A hard link's type is 0.
    unsigned mode = 0;
    uint64_t size = 0;
    /// What a link leads to.
    std::filesystem::path target;
  };

  explicit ArchiveReader(const std::filesystem::path& path);

  /// Throws at an entry that is larger than gzip could have made the file from.
  std::optional<Entry> next();

  /// Fills `out` with more of the entry.
  void read(std::span<char> out);

 private:
  [[nodiscard]] Error fault() const;

  std::unique_ptr<archive, int (*)(archive*)> handle_;
  uint64_t most_bytes_ = 0;
};

/// Whether a file is named as a tar file is.
bool is_archive(const std::filesystem::path& path);

/// Unpacks into an empty folder. Throws at an entry that would be, or lead, outside it.
void extract_archive(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace fitmill
