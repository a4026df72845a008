#include "estimator/trainer.h"

#include "fitmill/base/progress.h"

namespace fitmill {

Trainer::KeyTally Trainer::count_keys(TrainingData& data, uint64_t steps, uint32_t least) {
  counts_ = std::make_unique<KeyCounts>(least);
  list_keys(data, steps, [&](Keys keys) { add_counts(keys); });
  return counts_->tally();
}

void Trainer::list_keys(TrainingData& data, uint64_t steps,
                        const std::function<void(Keys)>& count) {
  const Range own = shards();
  std::vector<Batch> batches(own.size());
  std::vector<std::span<const uint64_t>> keys(own.size());
  Progress progress("counting", steps);
  for (uint64_t step = 0; step < steps; ++step) {
    data.seek(step);
    pool_.run(own.size(), [&](size_t i, size_t /*thread*/) {
      data.take(own.begin + i, batches[i]);
      keys[i] = batches[i].keys;
    });
    count(keys);
    progress.update(step);
  }
}

}  // namespace fitmill
