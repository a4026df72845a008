// How a Table keeps within its memory.

#include <algorithm>

#include "fitmill/embedding/table.h"

namespace fitmill {

void Table::mark_used(std::span<float* const> rows, uint64_t step) const {
  if (most_rows_ == 0) return;
  const size_t column = use_columns().begin;
  for (float* const row : rows) row[column] = step;
}

size_t Table::evict_for(const PartitionCounts& more, ThreadPool& pool) {
  if (most_rows_ == 0) return 0;
  std::vector<std::pair<size_t, size_t>> full;
  size_t evicted = 0;
  for (size_t p = 0; p < kPartitions; ++p) {
    const size_t most = std::max(most_rows_, 2 * more[p]);
    if (size_of(p) + more[p] <= most) continue;
    // An eighth more than it must, so that the cost is spread over many steps.
    evicted += size_of(p) - full.emplace_back(p, most - more[p] - most / 8).second;
  }
  pool.run(full.size(), [&](size_t task, size_t /*thread*/) {
    keep_freshest(full[task].first, full[task].second);
  });
  return evicted;
}

size_t Table::shrink_to(size_t rows, ThreadPool& pool) {
  const size_t before = size();
  pool.run(kPartitions, [&](size_t p, size_t /*thread*/) {
    if (size_of(p) > rows / kPartitions) keep_freshest(p, rows / kPartitions);
  });
  return before - size();
}

void Table::keep_freshest(size_t number, size_t count) {
  Partition& partition = partitions_[number];
  const std::vector<uint64_t> keys = index_.keys_of(number, partition.size);
  index_.clear(number);
  const auto freshness = [&](size_t row) {
    return std::pair(row_at(partition, row)[use_columns().begin], keys[row]);
  };
  std::vector<std::pair<float, uint64_t>> ranks(keys.size());
  for (size_t row = 0; row < keys.size(); ++row) ranks[row] = freshness(row);
  std::ranges::nth_element(ranks, ranks.begin() + count, std::greater());

  partition.size = 0;
  for (size_t row = 0; row < keys.size(); ++row) {
    if (freshness(row) <= ranks[count]) continue;
    if (row != partition.size)
      std::copy_n(row_at(partition, row), stride_, row_at(partition, partition.size));
    index_.insert(keys[row], partition.size++);
  }
  // A new row is taken to start as zeros.
  for (size_t row = partition.size; row < keys.size(); ++row)
    std::fill_n(row_at(partition, row), stride_, 0.0F);
}

}  // namespace fitmill
