#pragma once

#include "estimator/owners.h"
#include "estimator/shards.h"
#include "estimator/trainer.h"

namespace fitmill {

/// Takes synchronous steps on the CPU. In a step, shards and owners take turns on the pool: shards
/// list their keys, owners fetch the rows, shards find their gradients, and owners update the rows
/// and a slice of the dense weights each.
class ShardTrainer final : public Trainer {
 public:
  explicit ShardTrainer(const Parts& parts)
      : Trainer(parts), shards_(*this, shards()), owners_(*this) {}

  void start() override { shards_.share_buffers(); }
  Stretch take_steps(TrainingData& data, Range steps, const RatesOfStep& rates) override;

 private:
  Shards shards_;
  Owners owners_;
};

}  // namespace fitmill
