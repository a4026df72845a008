#pragma once

#include <cstdint>
#include <vector>

#include "fitmill/base/range.h"

namespace fitmill {

/// Some of a source's rows, by number, at one bit each.
class RowSet {
 public:
  /// None of `total` rows.
  explicit RowSet(size_t total) : total_(total), words_(divide_up(total, 64)) {}
  static RowSet all(size_t total) { return RowSet(total).complement(); }

  /// `wanted` of `total` rows: a run at random from each of `runs` equal strata, which also suits a
  /// sorted file.
  static RowSet in_runs(size_t total, size_t wanted, size_t runs, uint64_t seed);

  void insert(size_t row) { words_[row / 64] |= uint64_t{1} << (row % 64); }

  [[nodiscard]] bool contains(size_t row) const {
    return (words_[row / 64] >> (row % 64) & 1) != 0;
  }
  [[nodiscard]] size_t count_in(Range rows) const;
  [[nodiscard]] size_t count() const { return count_in({0, total_}); }
  [[nodiscard]] RowSet complement() const;
  [[nodiscard]] RowSet within(const RowSet& other) const;
  /// Its first `count` rows, or all if it has fewer.
  [[nodiscard]] RowSet first(size_t count) const;

 private:
  size_t total_;
  std::vector<uint64_t> words_;
};

}  // namespace fitmill
