#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace fitmill {

/// A file as it was when it was listed.
struct FileInfo {
  std::string path;
  uint64_t size = 0;
  int64_t modified_ns = 0;

  uint64_t device = 0;
  uint64_t inode = 0;

  [[nodiscard]] bool is_same_file(const FileInfo& other) const {
    return device == other.device && inode == other.inode;
  }
};

/// Throws unless `path` is an ordinary file.
FileInfo stat_file(const std::string& path);

/// Expands files, folders and glob patterns, each sorted by name. A folder stands for all the
/// files below it, except those with a part of their path that starts with `.` or `_`.
/// Throws if an input matches no file, or a file comes twice.
std::vector<FileInfo> list_files(std::span<const std::string> inputs);

/// Whether two files are one, or are copies of each other.
bool have_same_contents(const FileInfo& a, const FileInfo& b);

}  // namespace fitmill
