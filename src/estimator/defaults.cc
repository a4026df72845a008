#include "estimator/defaults.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "fitmill/base/range.h"
#include "fitmill/estimator/hook.h"

namespace fitmill {
namespace {

constexpr uint64_t kRowsPerShard = 128;
constexpr double kManyKeys = 256;
// On fewer rows, a penalty in proportion would leave nothing of the table.
constexpr double kFewestRowsForDecay = 20'000;
constexpr uint64_t kFewestStepsBetweenValidations = 32;

double learning_rate_for(const RunConfig& config) {
  const bool is_linear = config.model.name == "lr";
  if (config.optimizer.name == "adam") return is_linear ? 0.005 : 0.001;
  // DLRM sees its keys only through products of small vectors, whose gradients are smaller still.
  if (config.optimizer.name == "momentum") return config.model.name == "dlrm" ? 0.1 : 0.02;
  return is_linear ? 0.05 : 0.01;
}

// Each pair of a row's keys adds its own noise to a logit. With few pairs the table can learn up to
// ten times as fast, and needs a weaker penalty.
double table_boost(double keys_per_row) {
  return std::clamp(1000 / std::max(1.0, keys_per_row * keys_per_row), 1.0, 10.0);
}

// A Gaussian prior on each weight, which counts for less the more rows there are. A model that adds
// its vectors' products straight to the logit cannot make up for small ones, as an MLP can.
double embedding_decay_for(const RunConfig& config, const TrainingData::Facts& data) {
  const std::string& name = config.model.name;
  const bool is_shallow = name == "fm" || name == "nfm" || name == "afm";
  const double strength =
      name == "lr" ? 0.3 : (is_shallow ? 3 : 100) / table_boost(data.keys_per_row);
  return strength / std::max<double>(data.rows, kFewestRowsForDecay);
}

}  // namespace

void choose_batches(TrainOptions& train, uint64_t rows, Workforce workforce) {
  if (train.batch_size == 0)
    train.batch_size = rows == 0 ? 256 : std::clamp<uint64_t>(std::bit_floor(rows / 100), 32, 1024);
  // One for each GPU.
  if (train.shards == 0 && train.device != "cpu" && workforce.members > 1)
    train.shards = workforce.members;
  if (train.shards == 0)
    train.shards = workforce.members *
                   std::bit_floor(std::clamp<uint64_t>(
                       train.batch_size / workforce.members / kRowsPerShard, 1, workforce.cores));
}

void choose_defaults(RunConfig& config, const TrainingData::Facts& data, bool has_validation) {
  TrainOptions& train = config.train;
  // A device stands idle between loops, and workers that go at their own pace meet there.
  if (train.iterations_per_loop == 0)
    train.iterations_per_loop =
        train.device == "cpu" && config.cluster.distribution != "parameter-server" ? 10 : 100;
  const bool has_budget =
      train.max_steps > 0 || train.steps > 0 || (train.epochs > 0 && data.rows > 0);
  const bool is_cosine = config.optimizer.schedule == "cosine";
  if (is_cosine && !has_budget && (has_validation || data.rows == 0))
    throw Error("optimizer.schedule=cosine must know the last step")
        .with_hint("set train.epochs or train.max_steps");
  if (config.optimizer.schedule == "plateau" && !has_validation)
    throw Error("optimizer.schedule=plateau needs validation");
  if (!has_budget && data.rows > 0) train.epochs = has_validation ? 100 : 1;
  // A falling rate gains most at its very end.
  if (config.valid.patience == 0 && !is_cosine) config.valid.patience = data.rows < 200'000 ? 8 : 4;

  // A logit sums over all of a row's keys, and all their pairs. With thousands, it would explode.
  const double damping = std::sqrt(kManyKeys / std::max(kManyKeys, data.keys_per_row));
  if (config.model.initial_deviation == 0) config.model.initial_deviation = 0.01 * damping;
  OptimizerOptions& optimizer = config.optimizer;
  if (optimizer.table_learning_rate == 0) {
    const bool is_boosted = optimizer.name != "momentum";
    const double boost =
        std::min(table_boost(data.keys_per_row), config.model.name == "lr" ? 2.0 : 10.0);
    optimizer.table_learning_rate =
        optimizer.learning_rate > 0
            ? optimizer.learning_rate
            : learning_rate_for(config) * damping * (is_boosted ? boost : 1);
  }
  if (optimizer.learning_rate == 0) optimizer.learning_rate = learning_rate_for(config) * damping;
  // A single pass cannot overfit, since it scores each row before it learns from it.
  const bool decays =
      data.rows > 0 && train.epochs != 1 && optimizer.name != "ftrl" && data.keys_per_row > 0;
  if (!config.model.embedding_decay)
    config.model.embedding_decay = decays ? embedding_decay_for(config, data) : 0;
}

uint64_t last_step_of(const TrainOptions& train, uint64_t call_step, uint64_t steps_per_epoch) {
  uint64_t last = Run::kOpenEnded;
  if (train.epochs > 0 && steps_per_epoch > 0) last = train.epochs * steps_per_epoch;
  if (train.max_steps > 0) last = std::min<uint64_t>(last, train.max_steps);
  if (train.steps > 0) last = std::min<uint64_t>(last, call_step + train.steps);
  return last;
}

// One falls on each epoch's last step: a model with many ids is often at its best just there,
// before it meets any row again.
uint64_t next_validation(const ValidationOptions& options, uint64_t step,
                         uint64_t steps_per_epoch) {
  if (options.every_steps > 0 || steps_per_epoch == 0)
    return round_up(step + 1, options.every_steps > 0 ? options.every_steps : 1000);
  const uint64_t count =
      std::clamp<uint64_t>(steps_per_epoch / kFewestStepsBetweenValidations, 1, 4);
  return divide_up((step * count / steps_per_epoch + 1) * steps_per_epoch, count);
}

}  // namespace fitmill
