#pragma once
#include <ctime>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "fitmill/base/memory.h"

namespace fitmill {

/// The bytes of a contiguous range, as the file calls take them.
template <class Items>
std::string_view bytes_of(const Items& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(*items.data())};
}

template <class Items>
std::span<char> writable_bytes_of(Items& items) {
  return {reinterpret_cast<char*>(items.data()), bytes_of(items).size()};
}

constexpr int64_t nanoseconds(const timespec& time) {
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// An open file. Reads and writes at offsets are thread-safe. Failures throw Error.
class File {
 public:
  /// `flags` and `mode` are open(2)'s.
  File(const std::filesystem::path& path, int flags, int mode = 0666);
  explicit File(const std::filesystem::path& path);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] int64_t modified_ns() const;

  /// Fills `out`, or throws if the file ends first.
  void read_at(uint64_t offset, std::span<char> out) const;
  void write_at(uint64_t offset, std::string_view bytes) const;

  /// Fills `parts` from consecutive bytes in one call, and tells whether it could.
  [[nodiscard]] bool try_read_at(uint64_t offset, std::span<const std::span<char>> parts) const;

  /// The whole file. Throws if it is longer than `limit`.
  [[nodiscard]] std::string read_all(uint64_t limit) const;
  [[nodiscard]] Mapping map() const;

  /// Has the system fetch a part of the file in the background.
  void start_reading(uint64_t offset, uint64_t size) const;

  /// Has writes, which must then be of whole pages, go straight to the disk where it allows that.
  void bypass_cache(bool bypass) const;

  void sync() const;

  /// Takes a lock that lasts until the file is closed. False if another holds it.
  [[nodiscard]] bool try_lock() const;

 private:
  std::string path_;
  int descriptor_;
};

/// Writes a file that appears whole, on `commit`, or not at all.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void append(std::string_view bytes);

  /// Leaves room for others to write to, in `draft()`, and returns its offset.
  uint64_t leave_gap(uint64_t size);
  [[nodiscard]] const std::string& draft() const { return draft_.path(); }

  void commit() { commit_as(path_); }

  /// Commits under another name in the same folder.
  void commit_as(const std::filesystem::path& path);

 private:
  std::filesystem::path path_;
  File draft_;
  uint64_t written_ = 0;
  Mapping block_;
  size_t filled_ = 0;
};

/// Writes a small file through an AtomicFile.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Renames a file or a folder, and waits until the disk knows of it.
void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to);

/// Deletes what writers that were killed left in `folder`. None may be at work there.
void remove_drafts(const std::filesystem::path& folder);

/// A hidden name beside `path` that no other writer uses.
std::filesystem::path draft_path(const std::filesystem::path& path);

/// Makes a folder and its parents, if they are not there.
void make_folder(const std::filesystem::path& path);

}  // namespace fitmill
