#include "estimator/trainer.h"

#include <cmath>
#include <map>

#include "fitmill/base/log.h"
#include "fitmill/base/progress.h"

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

Network new_network(const Blueprint& blueprint, const Heads& heads, const kernels::UpdateRule& rule,
                    bool decays, uint64_t seed, const TableOptions& options) {
  const Replica replica(blueprint, seed);
  Table table(replica.embeddings(), kernels::state_count(rule.optimizer),
              derive_seed(seed, SeedUse::kTable), decays ? std::optional(rule) : std::nullopt,
              std::ceil(options.max_megabytes * 1e6));
  return {blueprint.layout, replica, std::move(table), heads};
}

}  // namespace

void copy_values(const at::Tensor& from, const at::Tensor& to) {
  std::copy_n(static_cast<const char*>(from.data_ptr()), from.nbytes(),
              static_cast<char*>(to.data_ptr()));
}

Trainer::Trainer(const Parts& parts)
    : pool_(parts.pool),
      seed_(parts.config.train.seed),
      shard_count_(parts.config.train.shards),
      optimizer_(parts.config.optimizer),
      decay_(parts.config.model.embedding_decay.value_or(0)),
      table_rule_(rule_for(optimizer_, parts.config.model.embedding_l2)),
      dense_rule_(rule_for(optimizer_, parts.config.model.l2)),
      blueprint_{parts.config.model, parts.layout, static_cast<int64_t>(parts.heads.width()),
                 parts.config.params, parts.model_fn},
      network_(
          new_network(blueprint_, parts.heads, table_rule_, decay_ > 0, seed_, parts.config.table)),
      training_heads_(parts.heads.for_negative_rate(parts.config.train.negative_rate)),
      dense_updater_(network_.replica.parameters(), dense_rule_.optimizer) {
  if (decay_ > 0 && table_rule_.optimizer == kernels::Optimizer::kFtrl) {
    throw Error(
        "model.embedding_decay cannot act under ftrl, which makes each weight anew from its state")
        .with_hint("set it to 0, and use optimizer.l1");
  }
}

void Trainer::load_weights(const Network& other) {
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
  network_.table.copy_from(other.table, pool_);
}

void Trainer::set_counters(const Counters& counters) {
  counters_ = counters;
  network_.table.set_clock(counters_.clock);
}

void Trainer::count_keys(TrainingData& data, uint64_t steps, uint32_t least) {
  counts_ = std::make_unique<KeyCounts>(least);
  std::vector<Batch> batches(shard_count_);
  std::vector<DistinctKeys> keys(shard_count_);
  Progress progress("counting", steps);
  for (uint64_t step = 0; step < steps; ++step) {
    data.seek(step);
    pool_.run(shard_count_, [&](size_t shard, size_t /*thread*/) {
      data.take(shard, batches[shard]);
      keys[shard].assign(batches[shard].keys);
    });
    counts_->add(keys, pool_);
    progress.update(step);
  }
  const auto [all, admitted] = counts_->tally();
  log::info("Of {} keys, {} come at least {} times, and get rows.", with_commas(all),
            with_commas(admitted), with_commas(least));
}

void Trainer::begin_update(Rates rates) {
  table_rule_.step = dense_rule_.step = ++counters_.updates;
  table_rule_.learning_rate = optimizer_.table_learning_rate * rates.table;
  dense_rule_.learning_rate = optimizer_.learning_rate * rates.dense;
}

void Trainer::end_update() {
  counters_.clock += kernels::decay_of_step(table_rule_, decay_);
  network_.table.set_clock(counters_.clock);
}

}  // namespace fitmill
