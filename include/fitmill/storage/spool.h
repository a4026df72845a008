#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "fitmill/base/file.h"
#include "fitmill/storage/byte_stream.h"

namespace fitmill {

/// Keeps what could not be read out of order where it was: the first 128 MiB in memory, and the
/// rest in a temporary file that has no name, so that nothing is ever left behind. Thread-safe.
class Spool {
 public:
  /// Returns where the bytes start.
  uint64_t append(std::string_view bytes);

  void read_at(uint64_t offset, std::span<char> out) const;

  /// Has the system fetch a part that will be read soon.
  void expect(uint64_t offset, uint64_t size) const;

 private:
  static constexpr size_t kInMemory = size_t{128} << 20;

  std::atomic<uint64_t> end_ = 0;
  std::mutex mutex_;
  Mapping memory_;
  std::optional<File> file_;
};

/// Makes what is left of `stream` the copy of `file`.
void spool_stream(ByteStream& stream, const std::shared_ptr<Spool>& spool, FileInfo& file);

/// Gives a copy to each of `files` that is a pipe or an object, with many requests at once. It
/// leaves a large object alone if `is_read_in_parts` says so of its first bytes.
void spool_distant(std::span<FileInfo> files, const std::shared_ptr<Spool>& spool,
                   const std::function<bool(std::string_view head)>& is_read_in_parts);

}  // namespace fitmill
