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
  /// Where each partition's keys start, and where the last one's end.
  using Starts = std::array<uint32_t, kPartitions + 1>;

  void assign(std::span<const uint64_t> keys) { group_by_partition(number_keys(keys)); }

  /// Stands for the part in `partitions` of another's keys, and returns the room to copy them to.
  /// It has no slots.
  std::span<uint64_t> take_part(const Starts& starts, Range partitions);

  [[nodiscard]] const Starts& starts() const { return partition_starts_; }

  /// Grouped by partition, and in order of first appearance within each.
  [[nodiscard]] std::span<const uint64_t> keys() const { return distinct_; }

  /// For each key of the batch, its place among the distinct ones.
  [[nodiscard]] std::span<const uint32_t> slots() const { return slots_; }

  [[nodiscard]] std::span<const uint64_t> keys_of(Range partitions) const {
    return keys().subspan(range_of(partitions).begin, range_of(partitions).size());
  }

  /// The places of the keys of some partitions.
  [[nodiscard]] Range range_of(Range partitions) const {
    return {partition_starts_[partitions.begin], partition_starts_[partitions.end]};
  }

 private:
  size_t number_keys(std::span<const uint64_t> keys);
  void group_by_partition(size_t count);

  Buffer<uint64_t> distinct_;
  Buffer<uint32_t> slots_;
  Starts partition_starts_{};

  /// An open-addressed set of numbers in `numbered_`, which start at 1.
  Buffer<uint32_t> seen_;
  Buffer<uint64_t> numbered_;
  Buffer<uint32_t> places_;
};

}  // namespace fitmill
