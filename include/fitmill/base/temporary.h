#pragma once

#include <filesystem>
#include <optional>

#include "fitmill/base/file.h"

namespace fitmill {

/// TMPDIR, or else /var/tmp, since /tmp is often in memory.
std::filesystem::path temporary_root();

/// A private folder that goes with this. The next one to be made clears away any whose process was
/// killed.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::optional<File> lock_;
};

}  // namespace fitmill
