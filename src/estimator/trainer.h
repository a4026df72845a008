#pragma once

#include "estimator/dense_updater.h"
#include "estimator/training_data.h"
#include "fitmill/bundle/checkpoint.h"
#include "fitmill/embedding/owner.h"
#include "fitmill/estimator/hook.h"
#include "fitmill/models/network.h"

namespace fitmill {

/// Holds a network and takes synchronous steps on it. In a step, shards and owners take turns on
/// the pool: shards list their keys, owners fetch the rows, shards find their gradients, and
/// owners update the rows and a slice of the dense weights each.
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

  /// `config` has no setting left open. `pool` must outlive this.
  Trainer(const RunConfig& config, const ModelFn& model_fn, const Layout& layout,
          const Heads& heads, ThreadPool& pool);

  /// Takes the weights of a network of the same form. Throws if it has another.
  void load_weights(const Network& other);
  void load_state(const Checkpoint& checkpoint, Restore what) {
    checkpoint.load_state(network_.table, dense_state(), what);
  }

  /// Goes through the first `steps`, which are an epoch. From then on, only the keys that came
  /// `least` times in them are given rows.
  void count_keys(TrainingData& data, uint64_t steps, uint32_t least);

  /// Takes step `step`, counted from 0, unless `data` has run out. If the loss is not finite, it
  /// changes no weight.
  Stretch step(TrainingData& data, uint64_t step, Rates rates);

  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] DenseState dense_state() const { return dense_updater_.state(); }

  [[nodiscard]] const Counters& counters() const { return counters_; }
  void set_counters(const Counters& counters);

 private:
  struct alignas(kCacheLine) Shard {
    Replica replica;
    std::vector<at::Tensor> parameters;
    std::vector<at::Tensor> buffers;
    Batch batch;
    Input input;
    /// The parameters' gradients, and then the embeddings'.
    std::vector<at::Tensor> gradients;
    double loss = 0;
  };

  void load_shards(TrainingData& data, uint64_t step);
  void fetch_rows();
  void find_all_gradients(uint64_t step, float scale);
  void find_gradients(Shard& shard, float scale) const;
  void update(Rates rates);
  void average_buffers();
  void share_buffers();

  ThreadPool& pool_;
  uint64_t seed_;
  Counters counters_;
  OptimizerOptions optimizer_;
  double decay_;
  kernels::UpdateRule table_rule_;
  kernels::UpdateRule dense_rule_;
  Blueprint blueprint_;
  Network network_;
  Heads training_heads_;
  std::vector<Shard> shards_;
  /// Whether the model has been seen to draw from LibTorch's global generator.
  bool takes_turns_ = false;
  DenseUpdater dense_updater_;
  std::unique_ptr<KeyCounts> counts_;
  /// One for each thread.
  std::vector<Owner> owners_;
};

}  // namespace fitmill
