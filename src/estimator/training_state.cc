#include "estimator/training_state.h"

#include <cmath>
#include <map>

#include "fitmill/base/error.h"

namespace fitmill {
namespace {

kernels::UpdateRule rule_for(const OptimizerOptions& options, double l2) {
  using enum kernels::Optimizer;
  const std::map<std::string, kernels::Optimizer> optimizers{
      {"adam", kAdam}, {"adagrad", kAdagrad}, {"momentum", kMomentum}, {"ftrl", kFtrl}};
  if (options.l1 != 0 && options.name != "ftrl")
    throw Error("optimizer.l1 needs optimizer.name=ftrl");
  return {.optimizer = optimizers.at(options.name),
          .momentum = static_cast<float>(options.momentum),
          .beta2 = static_cast<float>(options.beta2),
          .epsilon = static_cast<float>(options.epsilon),
          .l1 = static_cast<float>(options.l1),
          .l2 = static_cast<float>(l2)};
}

}  // namespace

void copy_values(const at::Tensor& from, const at::Tensor& to) {
  std::ranges::copy(memory_of(from), memory_of(to).begin());
}

TrainingState::TrainingState(const Parts& parts)
    : pool_(parts.pool),
      seed_(parts.config.train.seed),
      shard_count_(parts.config.train.shards),
      optimizer_(parts.config.optimizer),
      decay_(parts.config.model.embedding_decay.value_or(0)),
      most_table_bytes_(std::ceil(parts.config.table.max_megabytes * 1e6)),
      table_rule_(rule_for(optimizer_, parts.config.model.embedding_l2)),
      dense_rule_(rule_for(optimizer_, parts.config.model.l2)),
      blueprint_{parts.config.model, parts.layout, static_cast<int64_t>(parts.heads.width()),
                 parts.config.params, parts.model_fn},
      network_{parts.layout, Replica(blueprint_, seed_), Table({}, 0, 0), parts.heads},
      training_heads_(parts.heads.for_negative_rate(parts.config.train.negative_rate)),
      dense_updater_(network_.replica.parameters(), dense_rule_.optimizer) {
  network_.table = empty_table();
  if (decay_ > 0 && table_rule_.optimizer == kernels::Optimizer::kFtrl) {
    throw Error(
        "model.embedding_decay cannot act under ftrl, which makes each weight anew from its state")
        .with_hint("set it to 0, and use optimizer.l1");
  }
}

void TrainingState::load_weights(const Network& other) {
  const std::vector<NamedTensor> from = other.replica.state();
  const std::vector<NamedTensor> to = network_.replica.state();
  const auto is_alike = [](const NamedTensor& a, const NamedTensor& b) {
    return a.name == b.name && a.tensor.sizes() == b.tensor.sizes() &&
           a.tensor.dtype() == b.tensor.dtype();
  };
  if (!std::ranges::equal(from, to, is_alike) ||
      !std::ranges::equal(other.table.embeddings(), network_.table.embeddings(), {},
                          &EmbeddingSpec::width, &EmbeddingSpec::width)) {
    throw Error("the model to start from has other layers than this one");
  }
  for (size_t i = 0; i < from.size(); ++i) copy_values(from[i].tensor, to[i].tensor);
  network_.table.copy_from(other.table, pool_, partitions_);
}

void TrainingState::set_counters(const Counters& counters) {
  counters_ = counters;
  network_.table.set_clock(counters_.clock);
}

void TrainingState::add_counts(std::span<const std::span<const uint64_t>> keys) {
  std::vector<DistinctKeys> distinct(keys.size());
  pool_.run(keys.size(), [&](size_t i, size_t /*thread*/) { distinct[i].assign(keys[i]); });
  counts_->add(distinct, pool_);
}

Table TrainingState::empty_table() const {
  return {network_.replica.embeddings(), kernels::state_count(table_rule_.optimizer),
          derive_seed(seed_, SeedUse::kTable),
          decay_ > 0 ? std::optional(table_rule_) : std::nullopt, most_table_bytes_};
}

void TrainingState::begin_update(Rates rates) {
  table_rule_.step = dense_rule_.step = ++counters_.updates;
  table_rule_.learning_rate = optimizer_.table_learning_rate * rates.table;
  dense_rule_.learning_rate = optimizer_.learning_rate * rates.dense;
}

void TrainingState::end_update(double share) {
  counters_.clock += share * kernels::decay_of_step(table_rule_, decay_);
  network_.table.set_clock(counters_.clock);
}

}  // namespace fitmill
