#pragma once

#include <string_view>
#include <vector>

#include "fitmill/storage/contents.h"

namespace fitmill {

/// Runs of bytes that lie elsewhere in memory, one after another.
class BorrowedContents : public Contents {
 public:
  /// `owner` keeps the runs alive.
  BorrowedContents(std::vector<std::string_view> runs, std::shared_ptr<const void> owner);

  [[nodiscard]] uint64_t size() const override { return starts_.back(); }
  void read_at(uint64_t offset, std::span<char> out) const override;

 private:
  std::vector<std::string_view> runs_;
  /// Of each run, and then the end.
  std::vector<uint64_t> starts_ = {0};
  std::shared_ptr<const void> owner_;
};

/// While this lives, its path stands for `contents` wherever this process takes data.
class MemoryFile {
 public:
  /// `kind` is for messages, such as `DataFrame`.
  MemoryFile(std::string_view kind, std::shared_ptr<const Contents> contents);
  ~MemoryFile();
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  /// Such as `<DataFrame 1>`.
  [[nodiscard]] const std::string& path() const { return path_; }

  static std::optional<FileInfo> find(const std::string& path);

 private:
  std::string path_;
};

}  // namespace fitmill
