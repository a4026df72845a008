#pragma once

#include <vector>

#include "estimator/dense_updater.h"
#include "fitmill/data/infeed.h"
#include "fitmill/embedding/owner.h"
#include "fitmill/estimator/config.h"
#include "fitmill/models/network.h"

namespace fitmill {

/// Holds a network and takes synchronous steps on it. In a step, shards and owners take turns on
/// the pool: shards list their keys, owners fetch the rows, shards find their gradients, and
/// owners update the rows and a slice of the dense weights each.
class Trainer {
 public:
  /// `config` has no setting left open. `pool` must outlive this.
  Trainer(const Config& config, const Layout& layout, BinaryHead head, ThreadPool& pool);

  /// Takes step `step`, counted from 0, on the rows that `infeed` is at, and returns their summed
  /// loss. Throws if that is not finite.
  double step(const Infeed& infeed, uint64_t step);

  [[nodiscard]] const Network& network() const { return network_; }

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

  void fetch_rows();
  void find_gradients(Shard& shard, float scale) const;
  void update(uint64_t step);
  void average_buffers();

  ThreadPool& pool_;
  uint64_t seed_;
  OptimizerOptions optimizer_;
  kernels::UpdateRule table_rule_;
  kernels::UpdateRule dense_rule_;
  Network network_;
  std::vector<Shard> shards_;
  DenseUpdater dense_updater_;
  /// One for each thread.
  std::vector<Owner> owners_;
};

}  // namespace fitmill
