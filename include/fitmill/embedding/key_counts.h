#pragma once

#include <vector>

#include "fitmill/embedding/distinct_keys.h"

namespace fitmill {

/// Tells which keys have come often enough to be given a row.
class KeyCounts {
 public:
  explicit KeyCounts(uint32_t least) : least_(least) {}

  /// Counts every key of some batches.
  void add(std::span<const DistinctKeys> batches, ThreadPool& pool);

  /// Thread-safe.
  [[nodiscard]] bool admits(uint64_t key) const {
    const uint32_t number = index_.find(key);
    return number != KeyIndex::kAbsent && partitions_[partition_of(key)].counts[number] >= least_;
  }

  [[nodiscard]] std::vector<uint64_t> admitted() const;

  /// How many keys it has counted, and how many of those it admits.
  [[nodiscard]] std::pair<size_t, size_t> tally() const;

 private:
  struct alignas(kCacheLine) Partition {
    /// They stop at `least_`.
    std::vector<uint32_t> counts;
  };

  uint32_t least_;
  KeyIndex index_;
  std::vector<Partition> partitions_ = std::vector<Partition>(kPartitions);
};

}  // namespace fitmill
