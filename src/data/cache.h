#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "fitmill/base/file.h"
#include "fitmill/data/options.h"
#include "fitmill/features/batch.h"

namespace fitmill {

/// A file of encoded chunks, for later epochs and later runs. It only ever saves time: a chunk that
/// is absent, damaged or unreadable is a miss. Threads may work on different chunks at once.
class Cache {
 public:
  /// Opens the cache that an earlier run left for `identity`. Failing that, starts one if it
  /// `may_write`, making room for about `expected_bytes`.
  Cache(const CacheOptions& options, std::string_view identity, size_t chunks, bool may_write,
        uint64_t expected_bytes);
  /// Keeps a new cache if it has every chunk, or as many as fit.
  ~Cache();
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;

  [[nodiscard]] bool read(size_t chunk, Batch& out);
  void write(size_t chunk, const Batch& batch);

  /// Has the system fetch a chunk. False if it is not here.
  [[nodiscard]] bool expect(size_t chunk) const;

 private:
  struct Entry {
    uint64_t offset = 0;
    uint64_t checksum = 0;
    /// 0 if the chunk is absent.
    uint64_t rows = 0;
    /// The lengths of the batch's arrays.
    std::array<uint32_t, 6> lengths{};
    /// Whether this process wrote the chunk or has compared it with its checksum.
    uint64_t is_trusted = 0;
  };

  void open_existing();
  void start(uint64_t cap, uint64_t expected_bytes);
  void publish();

  std::filesystem::path path_;
  std::unique_ptr<File> file_;
  std::vector<Entry> entries_;
  bool is_draft_ = false;
  uint64_t capacity_ = 0;
  std::atomic<uint64_t> end_ = 0;
  std::atomic<bool> is_full_ = false;
};

}  // namespace fitmill
