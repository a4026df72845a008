#pragma once

#include <filesystem>
#include <map>

#include "fitmill/storage/transfer.h"

namespace fitmill {

/// Keeps a remote folder like a local one. It only ever deletes what it has itself copied.
class Mirror {
 public:
  /// The size and time that each local file had when it was last copied, by name.
  using Ledger = std::map<std::string, std::pair<uint64_t, int64_t>>;

  /// An object store cannot rename a folder into place. Instead, files with one of the names
  /// `seals` are written after all others, in this order, and are deleted before them. So a folder
  /// that has its seal is whole.
  Mirror(std::string uri, std::filesystem::path folder, std::vector<std::string> seals = {});

  [[nodiscard]] const std::string& uri() const { return uri_; }

  /// Downloads some of what `list_remote` gave.
  void pull(std::span<const RemoteFile> files);

  /// Uploads the files that are new or changed, and then deletes those that have gone. If any was
  /// written in the last `settled_seconds`, that one waits for a later call, and nothing is
  /// deleted.
  void push(double settled_seconds = 0);

  Ledger ledger;

 private:
  [[nodiscard]] Ledger survey() const;
  [[nodiscard]] size_t rank_of(const std::string& name) const;

  std::string uri_;
  std::filesystem::path folder_;
  std::vector<std::string> seals_;
};

}  // namespace fitmill
