#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "fitmill/base/memory.h"
#include "fitmill/base/range.h"
#include "fitmill/base/thread_pool.h"

namespace fitmill {

/// A table is cut into this many partitions by key. One thread at a time writes to each.
inline constexpr size_t kPartitions = 64;

inline constexpr Range kAllPartitions{0, kPartitions};

constexpr size_t partition_of(uint64_t key) { return key >> 58; }

/// Maps keys, which are already hashes, to numbers: 0, 1, 2 and so on within each partition.
/// Its bytes are stored in bundles as they stand.
class KeyIndex {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  KeyIndex();

  /// A read-only index over what `bytes()` gave. Throws if the size cannot be an index's.
  explicit KeyIndex(std::span<const std::byte> bytes);

  [[nodiscard]] std::span<const std::byte> bytes(Range partitions = kAllPartitions) const {
    return std::as_bytes(buckets_of(partitions));
  }

  /// An index that can grow, with the keys of some partitions. The others take no memory. Throws if
  /// this one is stored and unsound.
  [[nodiscard]] KeyIndex copy(Range partitions) const;

  void prefetch(uint64_t key) const { __builtin_prefetch(&buckets_[home_of(key)]); }

  [[nodiscard]] uint32_t find(uint64_t key) const {
    size_t at = home_of(key);
    for (size_t probes = 0; probes <= mask_; ++probes, at = after(at)) {
      const Bucket& bucket = buckets_[at];
      uint32_t entry = 0;
      for (size_t i = 0; i < Bucket::kSlots; ++i) {
        entry |= bucket.entries[i] & -uint32_t{bucket.keys[i] == key};
      }
      // One branch, nearly always taken, whether or not the key is there.
      if ((uint32_t{entry == 0} & bucket.has_overflowed) == 0) return entry - 1;
    }
    return kAbsent;
  }

  /// `key` must be absent, and its partition must have room.
  void insert(uint64_t key, uint32_t number);

  /// A partition's `count` keys, by their numbers. Throws if this is stored and unsound.
  [[nodiscard]] std::vector<uint64_t> keys_of(size_t partition, size_t count) const;

  void clear(size_t partition);

  /// The most that an index takes for each key that it has room for.
  static constexpr size_t kMostBytesPerKey = 43;

  /// Makes room for `keys` in each partition.
  void reserve(size_t keys, ThreadPool& pool);

  /// The first `count` keys in storage order, or all if there are fewer.
  [[nodiscard]] std::vector<uint64_t> some_keys(size_t count) const;

 private:
  /// One cache line. A key that finds its bucket full goes in the next one of its partition.
  struct Bucket {
    static constexpr size_t kSlots = 5;
    std::array<uint64_t, kSlots> keys;
    /// A key's number plus one, or 0 in a free slot.
    std::array<uint32_t, kSlots> entries;
    uint16_t used;
    uint16_t has_overflowed;
  };
  static_assert(sizeof(Bucket) == kCacheLine);

  explicit KeyIndex(size_t buckets_per_partition);

  // The key's top bits, so that doubling the index moves keys in order.
  [[nodiscard]] size_t home_of(uint64_t key) const { return key >> shift_; }
  [[nodiscard]] size_t after(size_t at) const { return (at & ~mask_) | ((at + 1) & mask_); }

  [[nodiscard]] std::span<const Bucket> buckets_of(Range partitions) const {
    return buckets_.subspan(partitions.begin * (mask_ + 1), partitions.size() * (mask_ + 1));
  }

  void adopt(std::span<const std::byte> bytes);

  Mapping storage_;
  std::span<const Bucket> buckets_;
  size_t mask_ = 0;
  int shift_ = 0;
};

}  // namespace fitmill
