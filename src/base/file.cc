#include "fitmill/base/file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

constexpr size_t kWriteBlock = size_t{4} << 20;

std::filesystem::path folder_of(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

struct stat status_of(int descriptor, const std::string& path) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) throw Error::from_errno("read", path);
  return status;
}

// Renaming over a link or a device would replace the link or the device itself.
std::filesystem::path replaceable(std::filesystem::path path) {
  if (!std::filesystem::is_directory(folder_of(path))) {
    throw Error(Location{path}, "cannot write: there is no folder {}",
                quote(folder_of(path).string()));
  }
  if (!std::filesystem::exists(path)) return path;
  if (!std::filesystem::is_regular_file(path)) {
    throw Error(Location{path}, "cannot write: this is not an ordinary file");
  }
  return std::filesystem::canonical(path);
}

}  // namespace

File::File(const std::filesystem::path& path, int flags, int mode)
    : path_(path), descriptor_(open(path.c_str(), flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) throw Error::from_errno((flags & O_CREAT) != 0 ? "create" : "open", path_);
}

File::File(const std::filesystem::path& path) : File(path, O_RDONLY) {}

File::~File() { close(descriptor_); }

uint64_t File::size() const { return status_of(descriptor_, path_).st_size; }

int64_t File::modified_ns() const { return nanoseconds(status_of(descriptor_, path_).st_mtim); }

bool File::try_read_at(uint64_t offset, std::span<const std::span<char>> parts) const {
  std::vector<iovec> targets;
  targets.reserve(parts.size());
  ssize_t total = 0;
  for (const std::span<char> part : parts) {
    targets.push_back({part.data(), part.size()});
    total += part.size();
  }
  return preadv(descriptor_, targets.data(), targets.size(), offset) == total;
}

void File::read_at(uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor_, out.data(), out.size(), offset));
    if (count < 0) throw Error::from_errno("read", path_);
    if (count == 0) throw Error(Location{path_}, "the file became shorter while it was being read");
    out = out.subspan(count);
    offset += count;
  }
}

void File::write_at(uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), offset));
    if (count < 0) throw Error::from_errno("write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
}

std::string File::read_all(uint64_t limit) const {
  std::string text;
  // Not by `size`, which is 0 for a pipe.
  while (true) {
    const size_t filled = text.size();
    text.resize(filled + (size_t{64} << 10));
    const ssize_t count =
        TEMP_FAILURE_RETRY(read(descriptor_, &text[filled], text.size() - filled));
    if (count < 0) throw Error::from_errno("read", path_);
    text.resize(filled + count);
    if (count == 0) return text;
    if (text.size() > limit) {
      throw Error(Location{path_}, "the file is over the limit of {} bytes", with_commas(limit));
    }
  }
}

Mapping File::map() const { return Mapping::of_file(descriptor_, size()); }

void File::start_reading(uint64_t offset, uint64_t size) const {
  posix_fadvise(descriptor_, offset, size, POSIX_FADV_WILLNEED);
}

void File::bypass_cache(bool bypass) const { fcntl(descriptor_, F_SETFL, bypass ? O_DIRECT : 0); }

void File::sync() const {
  if (fsync(descriptor_) != 0) throw Error::from_errno("write", path_);
}

bool File::try_lock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  throw Error::from_errno("lock", path_);
}

AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(replaceable(std::move(path))),
      draft_(draft_path(path_), O_WRONLY | O_CREAT | O_EXCL),
      block_(Mapping::zeroed(kWriteBlock)) {
  // All of it must reach the disk before `commit` returns, so the page cache would only add a copy.
  draft_.bypass_cache(true);
  // A private file stays private when it is replaced.
  if (std::filesystem::exists(path_)) {
    std::filesystem::permissions(draft_.path(), std::filesystem::status(path_).permissions());
  }
}

AtomicFile::~AtomicFile() { unlink(draft_.path().c_str()); }

void AtomicFile::append(std::string_view bytes) {
  const std::span<std::byte> block = block_.bytes();
  while (!bytes.empty()) {
    const size_t count = std::min(bytes.size(), block.size() - filled_);
    std::memcpy(&block[filled_], bytes.data(), count);
    bytes.remove_prefix(count);
    filled_ += count;
    if (filled_ < block.size()) return;
    draft_.write_at(written_, bytes_of(block));
    written_ += std::exchange(filled_, 0);
  }
}

uint64_t AtomicFile::leave_gap(uint64_t size) {
  draft_.bypass_cache(false);
  draft_.write_at(written_, bytes_of(block_.bytes().first(filled_)));
  written_ += std::exchange(filled_, 0) + size;
  return written_ - size;
}

void AtomicFile::commit_as(const std::filesystem::path& path) {
  leave_gap(0);
  draft_.sync();
  rename_durably(draft_.path(), path);
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.append(bytes);
  file.commit();
}

void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) throw Error::from_errno("write", to);
  File(folder_of(to)).sync();
}

void remove_drafts(const std::filesystem::path& folder) {
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (fnmatch(".*.????????.draft", name.c_str(), 0) == 0)
      std::filesystem::remove_all(entry.path());
  }
}

std::filesystem::path draft_path(const std::filesystem::path& path) {
  return folder_of(path) / fmt::format(".{}.{:08x}.draft", path.filename().string().substr(0, 200),
                                       std::random_device()());
}

void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  errno = error.value();
  if (error) throw Error::from_errno("make this folder", path);
}

}  // namespace fitmill
