#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace fitmill {

/// The folders of `parent` that are named by a prefix and a step. Each appears, and goes, whole.
/// Nothing else in `parent` is touched.
struct NumberedFolders {
  std::filesystem::path parent;
  std::string prefix;

  [[nodiscard]] std::filesystem::path path_of(uint64_t step) const {
    return parent / (prefix + std::to_string(step));
  }

  /// From the highest.
  [[nodiscard]] std::vector<uint64_t> steps() const;

  /// Has `fill` write an empty folder, gives that its name, and only then prunes.
  void add(uint64_t step, size_t keep,
           const std::function<void(const std::filesystem::path&)>& fill) const;

  /// Removes all but the `keep` highest, and what a writer that was killed has left.
  void prune(size_t keep) const;
};

}  // namespace fitmill
