#include "fitmill/data/row_set.h"
#include "fitmill/base/random.h"

#include <algorithm>
#include <bit>

namespace fitmill {

size_t RowSet::count_in(Range rows) const {
  size_t count = 0;
  for (size_t row = rows.begin; row < rows.end;) {
    const size_t bits = std::min(64 - row % 64, rows.end - row);
    count += std::popcount(words_[row / 64] >> (row % 64) << (64 - bits));
    row += bits;
  }
  return count;
}

RowSet RowSet::in_runs(size_t total, size_t wanted, size_t runs, uint64_t seed) {
  RowSet rows(total);
  Random random(seed);
  for (size_t run = 0; run < runs; ++run) {
    const Range stratum = nth_part(total, runs, run);
    const size_t length = nth_part(wanted, runs, run).size();
    const size_t first = stratum.begin + random.below(stratum.size() - length + 1);
    for (size_t row = first; row < first + length; ++row) rows.insert(row);
  }
  return rows;
}

RowSet RowSet::within(const RowSet& other) const {
  RowSet both = *this;
  for (size_t i = 0; i < words_.size(); ++i) both.words_[i] &= other.words_[i];
  return both;
}

RowSet RowSet::first(size_t count) const {
  RowSet some(total_);
  for (size_t row = 0; row < total_ && count > 0; ++row) {
    if (!contains(row)) continue;
    some.insert(row);
    --count;
  }
  return some;
}

RowSet RowSet::complement() const {
  RowSet others = *this;
  for (uint64_t& word : others.words_) word = ~word;
  return others;
}

}  // namespace fitmill
