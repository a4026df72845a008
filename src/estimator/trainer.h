#pragma once

#include "estimator/dense_updater.h"
#include "estimator/training_data.h"
#include "fitmill/bundle/checkpoint.h"
#include "fitmill/embedding/key_counts.h"
#include "fitmill/estimator/hook.h"
#include "fitmill/models/network.h"

namespace fitmill {

/// Holds a network and its optimizer's state in the host's memory. Its subclasses take the steps.
class Trainer {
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

  /// `config` has no setting left open. `pool` must outlive the trainer.
  struct Parts {
    const RunConfig& config;
    const ModelFn& model_fn;
    const Layout& layout;
    const Heads& heads;
    ThreadPool& pool;
  };

  using RatesOfStep = std::function<Rates(uint64_t step)>;

  explicit Trainer(const Parts& parts);
  virtual ~Trainer() = default;
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  /// Takes the weights of a network of the same form. Throws if it has another.
  void load_weights(const Network& other);
  void load_state(const Checkpoint& checkpoint, Restore what) {
    checkpoint.load_state(network_.table, dense_updater_.state(), what);
  }

  /// Goes through the first `steps`, which are an epoch. From then on, only the keys that came
  /// `least` times in them are given rows.
  void count_keys(TrainingData& data, uint64_t steps, uint32_t least);

  [[nodiscard]] const Counters& counters() const { return counters_; }
  void set_counters(const Counters& counters);

  /// Call it after those above, and before those below.
  virtual void start() = 0;

  /// Takes `steps`, counted from 0, or as many as `data` has. A step whose loss is not finite
  /// changes no weight, and is the last.
  virtual Stretch take_steps(TrainingData& data, Range steps, const RatesOfStep& rates) = 0;

  /// These two are as of the last step.
  const Network& network() {
    update_host();
    return network_;
  }
  DenseState dense_state() {
    update_host();
    return dense_updater_.state();
  }

  /// It scores as of the last step, but its own weights may be older.
  [[nodiscard]] const Network& scorer() const { return network_; }

 protected:
  virtual void update_host() {}

  /// Moves the rules on to the next update.
  void begin_update(Rates rates);
  void end_update();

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
  kernels::UpdateRule table_rule_;
  kernels::UpdateRule dense_rule_;
  Blueprint blueprint_;
  Network network_;
  Heads training_heads_;
  DenseUpdater dense_updater_;
  std::unique_ptr<KeyCounts> counts_;
};

/// Makes `to` hold what `from` does. Both are contiguous, and in the host's memory.
void copy_values(const at::Tensor& from, const at::Tensor& to);

}  // namespace fitmill
