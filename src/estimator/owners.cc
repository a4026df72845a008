#include "estimator/owners.h"

#include "fitmill/models/tensors.h"

namespace fitmill {

Owners::Owners(TrainingState& state, size_t part, size_t parts)
    : state_(state), blocks_(state.dense_updater_.share(part, parts)) {
  const Range partitions = state.partitions_ = nth_part(kPartitions, parts, part);
  const size_t count = std::min(state.pool_.size(), partitions.size());
  for (size_t i = 0; i < count; ++i) owners_.emplace_back(nth_part(partitions, count, i));
}

void Owners::fetch(std::span<const ShardRows> shards) {
  Table& table = state_.network_.table;
  keys_ = count_keys_in(shards, state_.partitions_);
  state_.counters_.evicted += table.evict_for(keys_, state_.pool_);
  state_.pool_.run(owners_.size(),
                   [&](size_t owner, size_t /*thread*/) { owners_[owner].fetch(table, shards); });
}

void Owners::update(std::span<const ShardRows> sparse, const DenseUpdater::Gradients& dense,
                    size_t fullest_of_all) {
  Table& table = state_.network_.table;
  table.reserve(keys_, state_.pool_, fullest_of_all);
  state_.pool_.run(owners_.size(), [&](size_t owner, size_t /*thread*/) {
    const ShardScope scope;
    owners_[owner].update(table, sparse, state_.table_rule_, state_.counts_.get());
    state_.dense_updater_.update(nth_part(blocks_, owners_.size(), owner), dense,
                                 state_.dense_rule_);
  });
}

}  // namespace fitmill
