#pragma once

#include "estimator/dense_updater.h"
#include "fitmill/bundle/checkpoint.h"
#include "fitmill/embedding/key_counts.h"
#include "fitmill/estimator/hook.h"
#include "fitmill/models/network.h"

namespace fitmill {

/// A network and its optimizer's state, in the host's memory.
class TrainingState {
 public:
  /// What a checkpoint holds of it, besides arrays.
  struct Counters {
    /// The optimizer's steps, which a warm start carries on.
    uint64_t updates = 0;
    /// Row weights count in units of this.
    double mean_weight = 1;
    /// The table's.
    double clock = 0;
    uint64_t evicted = 0;

    NLOHMANN_DEFINE_TYPE_INTRUSIVE_WITH_DEFAULT(Counters, updates, mean_weight, clock, evicted)
  };

  /// `config` has no setting left open. `pool` must outlive the state.
  struct Parts {
    const RunConfig& config;
    const ModelFn& model_fn;
    const Layout& layout;
    const Heads& heads;
    ThreadPool& pool;
  };

  explicit TrainingState(const Parts& parts);
  virtual ~TrainingState() = default;
  TrainingState(const TrainingState&) = delete;
  TrainingState& operator=(const TrainingState&) = delete;

  /// Takes the weights of a network of the same form. Throws if it has another.
  void load_weights(const Network& other);
  void load_state(const Checkpoint& checkpoint, Restore what) {
    checkpoint.load_state(network_.table, dense_updater_.state(), what);
  }
  void set_counters(const Counters& counters);

  [[nodiscard]] const Heads& heads() const { return network_.heads; }

 protected:
  friend class Owners;
  friend class RankSteps;
  friend class Shards;

  /// Moves the rules on to the next update, which may stand for only a `share` of a step.
  void begin_update(Rates rates);
  void end_update(double share = 1);

  /// Adds the keys of some batches to `counts_`.
  void add_counts(std::span<const std::span<const uint64_t>> keys);

  [[nodiscard]] Table empty_table() const;
  [[nodiscard]] float loss_scale(size_t rows) const { return 1 / (rows * counters_.mean_weight); }
  [[nodiscard]] uint64_t noise_seed(uint64_t step, size_t shard) const {
    return derive_seed(seed_, SeedUse::kNoise, step, shard);
  }

  ThreadPool& pool_;
  uint64_t seed_;
  size_t shard_count_;
  Counters counters_;
  OptimizerOptions optimizer_;
  double decay_;
  uint64_t most_table_bytes_;
  kernels::UpdateRule table_rule_;
  kernels::UpdateRule dense_rule_;
  Blueprint blueprint_;
  Network network_;
  /// Those of the table that this process holds.
  Range partitions_ = kAllPartitions;
  Heads training_heads_;
  DenseUpdater dense_updater_;
  std::unique_ptr<KeyCounts> counts_;
};

/// Makes `to` hold what `from` does. Both are contiguous, and in the host's memory.
void copy_values(const at::Tensor& from, const at::Tensor& to);

inline std::span<char> memory_of(const at::Tensor& tensor) {
  return {static_cast<char*>(tensor.data_ptr()), tensor.nbytes()};
}

}  // namespace fitmill
