#include "estimator/shard_trainer.h"

#include <cmath>

namespace fitmill {

Stretch ShardTrainer::take_steps(TrainingData& data, Range steps, const RatesOfStep& rates) {
  Stretch loop;
  for (uint64_t step = steps.begin; step < steps.end; ++step) {
    shards_.load(data, step);
    const size_t rows = shards_.rows();
    if (rows == 0) break;
    owners_.fetch(shards_.vectors());
    shards_.find_gradients(step, loss_scale(rows));
    loop.add({1, rows, 0, std::isfinite(shards_.loss()) ? shards_.loss() : NAN});
    if (std::isnan(loop.loss)) break;

    begin_update(rates(step));
    owners_.update(shards_.vector_gradients(), shards_.dense_gradients());
    end_update();
    shards_.average_buffers(shards_.buffers());
  }
  return loop;
}

}  // namespace fitmill
