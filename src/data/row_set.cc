#include "fitmill/data/row_set.h"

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

RowSet RowSet::complement() const {
  RowSet others = *this;
  for (uint64_t& word : others.words_) word = ~word;
  return others;
}

}  // namespace fitmill
