#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "fitmill/base/memory.h"
#include "fitmill/base/range.h"
#include "fitmill/embedding/key_index.h"

namespace fitmill {

/// The distinct keys of a batch. Reuse one, to reuse its memory.
class DistinctKeys {
 public:
  void assign(std::span<const uint64_t> keys) { group_by_partition(number_keys(keys)); }

  /// Grouped by partition, and in order of first appearance within each.
  [[nodiscard]] std::span<const uint64_t> keys() const { return distinct_; }

  /// For each key of the batch, its place among the distinct ones.
  [[nodiscard]] std::span<const uint32_t> slots() const { return slots_; }

  /// The places of the keys of some partitions.
  [[nodiscard]] Range range_of(Range partitions) const {
    return {partition_starts_[partitions.begin], partition_starts_[partitions.end]};
  }

 private:
  size_t number_keys(std::span<const uint64_t> keys);
  void group_by_partition(size_t count);

  Buffer<uint64_t> distinct_;
  Buffer<uint32_t> slots_;
  std::array<uint32_t, kPartitions + 1> partition_starts_{};

  /// An open-addressed set of numbers in `numbered_`, which start at 1.
  Buffer<uint32_t> seen_;
  Buffer<uint64_t> numbered_;
  Buffer<uint32_t> places_;
};

}  // namespace fitmill
