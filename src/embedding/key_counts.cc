#include "fitmill/embedding/key_counts.h"

#include <algorithm>

namespace fitmill {

void KeyCounts::add(std::span<const DistinctKeys> batches, ThreadPool& pool) {
  std::vector<std::vector<uint32_t>> times(batches.size());
  pool.run(batches.size(), [&](size_t batch, size_t /*thread*/) {
    times[batch].resize(batches[batch].keys().size());
    for (const uint32_t slot : batches[batch].slots()) ++times[batch][slot];
  });
  size_t most = 0;
  for (size_t p = 0; p < kPartitions; ++p) {
    size_t size = partitions_[p].counts.size();
    for (const DistinctKeys& batch : batches) size += batch.range_of({p, p + 1}).size();
    most = std::max(most, size);
  }
  index_.reserve(most, pool);

  pool.run(kPartitions, [&](size_t p, size_t /*thread*/) {
    std::vector<uint32_t>& counts = partitions_[p].counts;
    for (size_t batch = 0; batch < batches.size(); ++batch) {
      const std::span<const uint64_t> keys = batches[batch].keys();
      const Range range = batches[batch].range_of({p, p + 1});
      for (size_t i = range.begin; i < range.end; ++i) index_.prefetch(keys[i]);
      for (size_t i = range.begin; i < range.end; ++i) {
        uint32_t number = index_.find(keys[i]);
        if (number == KeyIndex::kAbsent) {
          index_.insert(keys[i], number = counts.size());
          counts.push_back(0);
        }
        counts[number] = std::min<uint64_t>(least_, uint64_t{counts[number]} + times[batch][i]);
      }
    }
  });
}

std::vector<uint64_t> KeyCounts::admitted() const {
  std::vector<uint64_t> admitted;
  for (size_t p = 0; p < kPartitions; ++p) {
    const std::vector<uint32_t>& counts = partitions_[p].counts;
    const std::vector<uint64_t> keys = index_.keys_of(p, counts.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      if (counts[i] >= least_) admitted.push_back(keys[i]);
    }
  }
  return admitted;
}

std::pair<size_t, size_t> KeyCounts::tally() const {
  std::pair<size_t, size_t> tally;
  for (const auto& [counts] : partitions_) {
    tally.first += counts.size();
    tally.second += std::ranges::count(counts, least_);
  }
  return tally;
}

}  // namespace fitmill
