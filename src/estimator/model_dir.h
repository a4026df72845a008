#pragma once

#include <filesystem>

#include "fitmill/base/file.h"

namespace fitmill {

/// The folder that a run writes to, locked against other runs while this lives.
class ModelDir {
 public:
  /// Throws if a run in `path` would replace a model, unless it may `overwrite`. Changes nothing.
  static void check(const std::filesystem::path& path, bool overwrite);

  /// Makes the folder if need be. A model that is there stays until the run saves its first.
  ModelDir(const std::filesystem::path& path, bool overwrite);

  [[nodiscard]] const std::filesystem::path& best() const { return best_; }

 private:
  std::filesystem::path best_;
  File lock_;
};

}  // namespace fitmill
