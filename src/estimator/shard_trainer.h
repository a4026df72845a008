#pragma once

#include "estimator/trainer.h"
#include "fitmill/embedding/owner.h"

namespace fitmill {

/// Takes synchronous steps on the CPU. In a step, shards and owners take turns on the pool: shards
/// list their keys, owners fetch the rows, shards find their gradients, and owners update the rows
/// and a slice of the dense weights each.
class ShardTrainer final : public Trainer {
 public:
  explicit ShardTrainer(const Parts& parts);

  void start() override { share_buffers(); }
  Stretch take_steps(TrainingData& data, Range steps, const RatesOfStep& rates) override;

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

  Stretch take_step(TrainingData& data, uint64_t step, Rates rates);
  void load_shards(TrainingData& data, uint64_t step);
  void fetch_rows();
  void find_all_gradients(uint64_t step, float scale);
  void find_gradients(Shard& shard, float scale) const;
  void update(Rates rates);
  void average_buffers();
  void share_buffers();

  std::vector<Shard> shards_;
  /// Whether the model has been seen to draw from LibTorch's global generator.
  bool takes_turns_ = false;
  /// One for each thread.
  std::vector<Owner> owners_;
};

}  // namespace fitmill
