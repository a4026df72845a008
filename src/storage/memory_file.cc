#include "fitmill/storage/memory_file.h"

#include <algorithm>
#include <map>

namespace fitmill {
namespace {

struct MemoryFiles {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<const Contents>> by_path;
};

MemoryFiles& memory_files() {
  static MemoryFiles files;
  return files;
}

}  // namespace

BorrowedContents::BorrowedContents(std::vector<std::string_view> runs,
                                   std::shared_ptr<const void> owner)
    : runs_(std::move(runs)), owner_(std::move(owner)) {
  for (const std::string_view run : runs_) starts_.push_back(starts_.back() + run.size());
}

void BorrowedContents::read_at(uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const size_t run = std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1;
    const size_t count = runs_.at(run).copy(out.data(), out.size(), offset - starts_[run]);
    offset += count;
    out = out.subspan(count);
  }
}

MemoryFile::MemoryFile(std::string_view kind, std::shared_ptr<const Contents> contents) {
  auto& [mutex, by_path] = memory_files();
  const std::scoped_lock lock(mutex);
  for (size_t number = 1; path_.empty() || by_path.contains(path_); ++number)
    path_ = fmt::format("<{} {}>", kind, number);
  by_path[path_] = std::move(contents);
}

MemoryFile::~MemoryFile() {
  // The contents go after the lock, since their owner may wait for one of its own.
  std::shared_ptr<const Contents> contents;
  auto& [mutex, by_path] = memory_files();
  const std::scoped_lock lock(mutex);
  contents = std::move(by_path.extract(path_).mapped());
}

std::optional<FileInfo> MemoryFile::find(const std::string& path) {
  auto& [mutex, by_path] = memory_files();
  const std::scoped_lock lock(mutex);
  const auto found = by_path.find(path);
  if (found == by_path.end()) return std::nullopt;
  return FileInfo{.path = path, .size = found->second->size(), .copy = found->second};
}

}  // namespace fitmill
