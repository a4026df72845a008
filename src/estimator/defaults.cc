#include "estimator/defaults.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "fitmill/base/cores.h"
#include "fitmill/base/range.h"

namespace fitmill {
namespace {

constexpr uint64_t kRowsPerShard = 128;
constexpr double kManyKeys = 256;
constexpr uint64_t kFewestStepsBetweenValidations = 32;

uint64_t validations_per_epoch(uint64_t steps_per_epoch) {
  return std::clamp<uint64_t>(steps_per_epoch / kFewestStepsBetweenValidations, 1, 4);
}

double learning_rate_for(const Config& config) {
  const bool is_linear = config.model.name == "lr";
  if (config.optimizer.name == "adam") return is_linear ? 0.005 : 0.001;
  // DLRM sees its keys only through products of small vectors, whose gradients are smaller still.
  if (config.optimizer.name == "momentum") return config.model.name == "dlrm" ? 0.1 : 0.02;
  return is_linear ? 0.05 : 0.01;
}

}  // namespace

Config with_defaults(Config config, const Survey& data, bool has_validation) {
  const uint64_t training_rows = data.training_rows.count();
  TrainOptions& train = config.train;
  if (train.batch_size == 0)
    train.batch_size = std::clamp<uint64_t>(std::bit_floor(training_rows / 100), 32, 1024);
  if (train.shards == 0) {
    train.shards = std::bit_floor(
        std::clamp<uint64_t>(train.batch_size / kRowsPerShard, 1, available_cores()));
  }
  const uint64_t steps_per_epoch = divide_up(training_rows, train.batch_size);
  if (train.epochs == 0 && train.max_steps > 0)
    train.epochs = std::min<uint64_t>(divide_up(train.max_steps, steps_per_epoch), 1e6);
  if (train.epochs == 0) train.epochs = has_validation ? 100 : 1;
  if (config.valid.patience == 0) config.valid.patience = training_rows < 200'000 ? 8 : 3;

  // A logit sums over all of a row's keys, and all their pairs. With thousands, it would explode.
  const double damping = std::sqrt(std::min(1.0, kManyKeys / data.features.keys_per_row));
  if (config.model.initial_deviation == 0) config.model.initial_deviation = 0.01 * damping;
  if (config.optimizer.learning_rate == 0)
    config.optimizer.learning_rate = learning_rate_for(config) * damping;
  return config;
}

// One falls on each epoch's last step: a model with many ids is often at its best just there,
// before it meets any row again.
bool is_validation_due(const ValidationOptions& options, uint64_t steps, uint64_t steps_per_epoch) {
  if (options.every_steps > 0) return steps % options.every_steps == 0;
  const uint64_t count = validations_per_epoch(steps_per_epoch);
  return steps * count / steps_per_epoch > (steps - 1) * count / steps_per_epoch;
}

}  // namespace fitmill
