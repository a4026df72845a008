#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "fitmill/base/memory.h"
#include "fitmill/base/range.h"
#include "fitmill/embedding/table.h"

namespace fitmill {

/// The distinct keys of a batch and their rows in a table. Reuse one, to reuse its memory.
class Lookup {
 public:
  void run(const Table& table, std::span<const uint64_t> keys);

  /// Grouped by partition, and in order of first appearance within each.
  [[nodiscard]] std::span<const uint64_t> distinct_keys() const { return distinct_; }

  /// For each distinct key, its row or null.
  [[nodiscard]] std::span<const float* const> rows() const { return rows_; }

  /// For each key of the batch, its place among the distinct ones.
  [[nodiscard]] std::span<const uint32_t> slots() const { return slots_; }

  /// The distinct keys of one partition.
  [[nodiscard]] Range range_of(size_t partition) const {
    return {partition_starts_[partition], partition_starts_[partition + 1]};
  }

 private:
  size_t number_keys(std::span<const uint64_t> keys);
  void group_by_partition(size_t count);

  Buffer<uint64_t> distinct_;
  Buffer<const float*> rows_;
  Buffer<uint32_t> slots_;
  std::array<uint32_t, kPartitions + 1> partition_starts_{};

  /// An open-addressed set of numbers in `numbered_`, which start at 1.
  Buffer<uint32_t> seen_;
  Buffer<uint64_t> numbered_;
  Buffer<uint32_t> places_;
};

}  // namespace fitmill
