#include "fitmill/embedding/distinct_keys.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace fitmill {

// Numbers the keys from 1 in order of first appearance, and returns how many there are.
size_t DistinctKeys::number_keys(std::span<const uint64_t> keys) {
  seen_.resize(std::bit_ceil(2 * keys.size()));
  std::ranges::fill(seen_, 0);
  numbered_.resize(keys.size() + 1);
  slots_.resize(keys.size());

  const size_t mask = seen_.size() - 1;
  uint32_t* const seen = seen_.data();
  uint64_t* const numbered = numbered_.data();
  uint32_t* const slots = slots_.data();
  uint32_t next = 1;
  for (size_t i = 0; i < keys.size(); ++i) {
    const uint64_t key = keys[i];
    // Whether a key is new is a coin toss, so there is no branch on it: the key is entered under
    // the next number in any case, and a free place points there.
    numbered[next] = key;
    size_t at = key & mask;
    const auto number_at = [&] { return seen[at] | (next & -uint32_t{seen[at] == 0}); };
    uint32_t number = number_at();
    while (numbered[number] != key) {
      at = (at + 1) & mask;
      number = number_at();
    }
    next += uint32_t{seen[at] == 0};
    slots[i] = seen[at] = number;
  }
  return next - 1;
}

std::span<uint64_t> DistinctKeys::take_part(const Starts& starts, Range partitions) {
  for (size_t p = 0; p <= kPartitions; ++p)
    partition_starts_[p] =
        starts[std::clamp(p, partitions.begin, partitions.end)] - starts[partitions.begin];
  slots_.clear();
  distinct_.resize(partition_starts_.back());
  return distinct_;
}

void DistinctKeys::group_by_partition(size_t count) {
  Starts next{};
  for (size_t number = 1; number <= count; ++number) ++next[partition_of(numbered_[number]) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  partition_starts_ = next;

  distinct_.resize(count);
  places_.resize(count + 1);
  for (size_t number = 1; number <= count; ++number) {
    const uint64_t key = numbered_[number];
    const uint32_t place = places_[number] = next[partition_of(key)]++;
    distinct_[place] = key;
  }
  for (uint32_t& slot : slots_) slot = places_[slot];
}

}  // namespace fitmill
