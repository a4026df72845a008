#pragma once

#include "estimator/training_state.h"
#include "fitmill/embedding/owner.h"

namespace fitmill {

/// The threads that look after one process's part of the table and of the dense weights.
class Owners {
 public:
  /// Takes on one of `parts`. `state` must outlive it.
  explicit Owners(TrainingState& state, size_t part = 0, size_t parts = 1);

  [[nodiscard]] Range blocks() const { return blocks_; }

  /// Evicts rows if the shards' keys might not fit, and fills in the shards' matrices.
  void fetch(std::span<const ShardRows> shards);

  /// The most keys that one of its partitions may have after the update.
  [[nodiscard]] size_t fullest() const { return state_.network_.table.fullest_with(keys_); }

  /// Updates the rows of the last `fetch`, and its dense weights. See `Table::reserve` for
  /// `fullest_of_all`.
  void update(std::span<const ShardRows> sparse, const DenseUpdater::Gradients& dense,
              size_t fullest_of_all = 0);

 private:
  TrainingState& state_;
  Range blocks_;
  /// One for each thread.
  std::vector<Owner> owners_;
  PartitionCounts keys_{};
};

}  // namespace fitmill
