#pragma once

#include "device/device_shard.h"
#include "estimator/training_data.h"
#include "estimator/training_state.h"
#include "fitmill/embedding/owner.h"

namespace fitmill {

/// The shards of one process. Each finds the gradients of its rows on one core, with a replica that
/// shares the network's weights.
class Shards {
 public:
  struct Feed {
    Batch batch;
    Input input;
  };

  /// `state` must outlive it. Given a device, the shards take turns on that.
  Shards(TrainingState& state, Range numbers, std::unique_ptr<device::DeviceShard> on_device = {});

  [[nodiscard]] size_t size() const { return shards_.size(); }

  /// Leaves the vectors to be filled.
  void load(TrainingData& data, uint64_t step) { load_into(turn_, data, step); }
  /// The same for a later step, which `advance` makes the present one.
  void load_ahead(TrainingData& data, uint64_t step) { load_into(1 - turn_, data, step); }
  void advance() { turn_ = 1 - turn_; }

  [[nodiscard]] const Feed& feed(size_t i) const { return shards_[i].feeds[turn_]; }
  [[nodiscard]] const Feed& feed_ahead(size_t i) const { return shards_[i].feeds[1 - turn_]; }
  [[nodiscard]] size_t rows() const;
  [[nodiscard]] std::vector<ShardRows> vectors() const;

  /// Each row's loss counts `scale` times. A shard whose loss is not finite has gradients of zero.
  void find_gradients(uint64_t step, float scale);

  [[nodiscard]] double loss(size_t i) const { return shards_[i].loss; }
  [[nodiscard]] double loss() const;
  [[nodiscard]] std::vector<ShardRows> vector_gradients() const;
  [[nodiscard]] DenseUpdater::Gradients dense_gradients() const;

  /// Such as batch norm's running statistics, which each shard has moved towards its own rows.
  using Buffers = std::vector<at::Tensor>;
  [[nodiscard]] std::vector<Buffers> buffers() const;

  /// Gives the network and each shard the average over `all` the run's shards.
  void average_buffers(std::span<const Buffers> all);
  /// Gives each shard the network's.
  void share_buffers();

 private:
  struct alignas(kCacheLine) Shard {
    Replica replica;
    std::vector<at::Tensor> parameters;
    Buffers buffers;
    std::array<Feed, 2> feeds;
    /// The parameters' gradients, and then the embeddings'.
    std::vector<at::Tensor> gradients;
    double loss = 0;
  };

  void load_into(size_t turn, TrainingData& data, uint64_t step);
  void find_own_gradients(Shard& shard, float scale, uint64_t noise_seed) const;

  TrainingState& state_;
  Range numbers_;
  size_t parameter_count_;
  std::vector<Shard> shards_;
  size_t turn_ = 0;
  std::unique_ptr<device::DeviceShard> on_device_;
  /// Whether they share a device, or the model has been seen to draw from LibTorch's generator.
  bool takes_turns_;
};

}  // namespace fitmill
