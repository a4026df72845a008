#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fitmill/data/dataset.h"
#include "fitmill/data/row_set.h"

namespace fitmill {

struct Order {
  uint64_t seed = 0;
  bool shuffle = true;
  size_t batch_size = 1;
  size_t shards = 1;
  /// Those that will be taken. Chunks that only others need are not read.
  Range own_shards{0, shards};
};

/// Gives each step and shard its rows. Which rows is a pure function of the order and the step.
///
/// Shuffled, an epoch takes the chunks in an order that keeps every stretch of them spread over
/// the whole input, so a sorted file is mixed. It holds one window of them in memory, where each
/// shard shuffles a part of its own. Rows are then spread evenly over the steps, so that the last
/// step does not rest on a handful.
class Infeed {
 public:
  /// Feeds `rows`, of which there is at least one. The arguments must outlive it.
  Infeed(Dataset& dataset, const RowSet& rows, Order order, ThreadPool& pool);

  [[nodiscard]] size_t steps_per_epoch() const { return steps_; }

  /// Moves to a step, counted from 0 through all epochs, reading its window if need be.
  void seek(uint64_t step);

  /// The step's rows, over all shards.
  [[nodiscard]] size_t row_count() const { return rows_of(step_).size(); }

  /// Copies out one shard's part of the step, which may be empty. Thread-safe.
  void take(size_t shard, Batch& out) const;

 private:
  [[nodiscard]] Range rows_of(size_t step) const;
  void plan_epoch(uint64_t epoch);
  void deal_window(Range window);
  [[nodiscard]] std::vector<size_t> own_chunks(Range rows, size_t first, size_t count) const;
  void read_window(Range rows);
  void shuffle_window(uint64_t seed);

  Dataset& dataset_;
  const RowSet& rows_;
  Order order_;
  ThreadPool& pool_;
  size_t row_total_;
  size_t steps_;
  size_t windows_;

  std::optional<uint64_t> epoch_;
  /// The epoch's chunks, and how many rows come before each.
  std::vector<uint32_t> chunks_;
  std::vector<uint64_t> rows_before_;

  /// Within the epoch.
  size_t step_ = 0;
  Range window_steps_;
  std::vector<Batch> window_chunks_;
  /// One for each thread, to pick rows from.
  std::vector<Batch> whole_chunks_;
  std::vector<RowRef> window_rows_;
  /// For each step of the window and each shard, its part of `window_rows_`.
  std::vector<Range> parts_;
};

}  // namespace fitmill
