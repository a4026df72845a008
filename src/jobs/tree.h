#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace fitmill::jobs {

/// The folders and ordinary files below a folder, with links followed, sorted by name at each
/// level. Links that lead back up, sockets and the like are passed over.
struct Tree {
  struct File {
    /// From the top of the tree.
    std::string name;
    std::string source;
  };

  /// Is shown each path, and says whether to leave it out.
  using Filter = std::function<bool(const std::filesystem::directory_entry& entry)>;

  /// Adds what is below the folder `source`, or the file `source`, as `name`. A folder with no name
  /// is the top.
  void add(const std::filesystem::path& source, const std::string& name, const Filter& skip = {});

  /// Makes the folders in `top`, and calls `place` with each file's source and its path there.
  void populate(const std::filesystem::path& top,
                const std::function<void(const std::filesystem::path& source,
                                         const std::filesystem::path& target)>& place) const;

  [[nodiscard]] uint64_t bytes() const;

  /// Parents come before their children.
  std::vector<std::string> folders;
  std::vector<File> files;
  /// Whether this is all that is there, with no link or other file system among it.
  bool is_plain = true;
  /// The paths of links that lead nowhere, and of folders that cannot be listed.
  std::vector<std::string> unreadable;
};

/// Shares the source's blocks where the file system can. The copy is writable by its owner.
void clone_file(const std::filesystem::path& source, const std::filesystem::path& target);

/// Removes even folders that a script made read-only. Follows no link.
void remove_tree(const std::filesystem::path& path);

}  // namespace fitmill::jobs
