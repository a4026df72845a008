#pragma once

#include "fitmill/storage/mirror.h"

namespace fitmill {

/// A model dir in an object store, and the local copy that a run works in.
///
/// A checkpoint's `checkpoint.json` and a bundle's manifest are uploaded last and deleted first,
/// and a folder that lacks its own is ignored. So each is there whole, or not at all.
class RemoteFolder {
 public:
  /// Downloads what runs have left there.
  explicit RemoteFolder(const std::string& uri);

  [[nodiscard]] const std::filesystem::path& path() const { return copy_.path(); }

  /// A store has no locks. Instead, the run that claimed the folder last is the one that may write.
  void claim();

  /// Makes the store like the copy. Throws if another run has claimed it.
  void publish();

 private:
  TemporaryFolder copy_;
  Mirror mirror_;
  std::string claim_;
};

}  // namespace fitmill
