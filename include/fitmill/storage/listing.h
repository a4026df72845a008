#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fitmill {

class Contents;

/// A file or an object, as it was when it was listed.
struct FileInfo {
  std::string path;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  /// Both are 0 for an object.
  uint64_t device = 0;
  uint64_t inode = 0;
  /// Whether it can be read only once, in order. Its size is then not known.
  bool is_pipe = false;
  /// If set, this is read in place of the file, and `size` is its size.
  std::shared_ptr<const Contents> copy;

  [[nodiscard]] bool is_same_file(const FileInfo& other) const {
    return inode == 0 ? path == other.path : device == other.device && inode == other.inode;
  }
};

/// The path that `list_files` gives `-`.
inline constexpr const char* kStandardInput = "standard input";

/// Of a local path. Throws unless it is an ordinary file or a pipe.
FileInfo stat_file(const std::string& path);

/// An ordinary file or an object, if there is one at `uri`.
std::optional<FileInfo> find_file(const std::string& uri);

/// What a folder that is listed must hold.
enum class Marker : uint8_t { kNone, kSuccess };

/// Expands files, folders and glob patterns, local or remote, each sorted by name. A folder stands
/// for all the files below it, except those with a part of their path that starts with `.` or `_`.
/// `-` is standard input. Throws if an input matches no file, or a file comes twice.
std::vector<FileInfo> list_files(std::span<const std::string> inputs,
                                 Marker marker = Marker::kNone);

/// Throws if writing to `output` would replace one of `inputs`.
void refuse_to_replace(std::span<const FileInfo> inputs, const std::string& output);

/// Whether two files are one, or are copies of each other.
bool have_same_contents(const FileInfo& a, const FileInfo& b);

}  // namespace fitmill
