#include "estimator/trainer.h"
#include "fitmill/base/log.h"

#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>

#include <cmath>
#include <map>

#include "fitmill/base/progress.h"
#include "fitmill/kernels/elementwise.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

ShardRows rows_of(const Input& input, std::span<const at::Tensor> matrices) {
  ShardRows rows{&input.distinct()};
  for (const at::Tensor& matrix : matrices) rows.matrices.push_back(floats_of(matrix).data());
  return rows;
}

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

void copy_values(const at::Tensor& from, const at::Tensor& to) {
  std::copy_n(static_cast<const char*>(from.data_ptr()), from.nbytes(),
              static_cast<char*>(to.data_ptr()));
}

}  // namespace

Trainer::Trainer(const RunConfig& config, const ModelFn& model_fn, const Layout& layout,
                 const Heads& heads, ThreadPool& pool)
    : pool_(pool),
      seed_(config.train.seed),
      optimizer_(config.optimizer),
      decay_(config.model.embedding_decay.value_or(0)),
      table_rule_(rule_for(config.optimizer, config.model.embedding_l2)),
      dense_rule_(rule_for(config.optimizer, config.model.l2)),
      blueprint_{config.model, layout, static_cast<int64_t>(heads.width()), config.params,
                 model_fn},
      network_(new_network(blueprint_, heads, table_rule_, decay_ > 0, seed_, config.table)),
      training_heads_(heads.for_negative_rate(config.train.negative_rate)),
      dense_updater_(network_.replica.parameters(), dense_rule_.optimizer) {
  if (decay_ > 0 && table_rule_.optimizer == kernels::Optimizer::kFtrl) {
    throw Error(
        "model.embedding_decay cannot act under ftrl, which makes each weight anew from its state")
        .with_hint("set it to 0, and use optimizer.l1");
  }
  const size_t owners = std::min(pool.size(), kPartitions);
  for (size_t i = 0; i < owners; ++i) owners_.emplace_back(nth_part(kPartitions, owners, i));

  const std::vector<NamedTensor> shared = network_.replica.state();
  for (int64_t number = 0; number < config.train.shards; ++number) {
    const Replica replica(blueprint_, seed_);
    replica.set_training(true);
    const Shard& shard = shards_.emplace_back(replica, replica.parameters(), replica.buffers());
    const std::vector<NamedTensor> own = replica.state();
    if (own.size() != shared.size()) throw Error("the model_fn must make the same model each time");
    for (size_t i = 0; i + shard.buffers.size() < own.size(); ++i)
      own[i].tensor.set_data(shared[i].tensor.detach());
  }
  share_buffers();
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
  share_buffers();
}

void Trainer::set_counters(const Counters& counters) {
  counters_ = counters;
  network_.table.set_clock(counters_.clock);
}

void Trainer::load_shards(TrainingData& data, uint64_t step) {
  data.seek(step);
  pool_.run(shards_.size(), [&](size_t number, size_t /*thread*/) {
    Shard& shard = shards_[number];
    data.take(number, shard.batch);
    shard.input.load(network_.layout, network_.table, shard.batch);
  });
}

void Trainer::count_keys(TrainingData& data, uint64_t steps, uint32_t least) {
  counts_ = std::make_unique<KeyCounts>(least);
  std::vector<const DistinctKeys*> batches(shards_.size());
  std::ranges::transform(shards_, batches.begin(),
                         [](const Shard& one) { return &one.input.distinct(); });
  Progress progress("counting", steps);
  for (uint64_t step = 0; step < steps; ++step) {
    load_shards(data, step);
    counts_->add(batches, pool_);
    progress.update(step);
  }
  const auto [all, admitted] = counts_->tally();
  log::info("Of {} keys, {} come at least {} times, and get rows.", with_commas(all),
            with_commas(admitted), with_commas(least));
}

Stretch Trainer::step(TrainingData& data, uint64_t step, Rates rates) {
  load_shards(data, step);
  Stretch taken{.steps = 1};
  for (const Shard& shard : shards_) taken.rows += shard.batch.rows;
  if (taken.rows == 0) return {};

  fetch_rows();
  find_all_gradients(step, 1 / (taken.rows * counters_.mean_weight));
  for (const Shard& shard : shards_) taken.loss += shard.loss;
  if (!std::isfinite(taken.loss)) return {1, taken.rows, 0, NAN};
  update(rates);
  average_buffers();
  return taken;
}

// Shards that ran at once would draw from LibTorch's one generator in any order. So once a model is
// seen to draw from it, the step is done again, and from then on, with the shards taking turns.
void Trainer::find_all_gradients(uint64_t step, float scale) {
  const auto find = [&](size_t number) {
    const uint64_t seed = derive_seed(seed_, SeedUse::kNoise, step, number);
    std::optional<GeneratorScope> generator;
    if (takes_turns_) generator.emplace(seed);
    shards_[number].input.seed_noise(seed);
    find_gradients(shards_[number], scale);
  };
  const at::Tensor before =
      blueprint_.is_custom() && !takes_turns_ ? generator_state() : at::Tensor();
  pool_.run(shards_.size(), [&](size_t number, size_t /*thread*/) { find(number); });
  if (!before.defined() || before.equal(generator_state())) return;

  takes_turns_ = true;
  if (shards_.size() > 1)
    log::warn(
        "the model draws from LibTorch's generator, so its shards take turns; with seeded_dropout "
        "they would run at once");
  share_buffers();
  for (size_t number = 0; number < shards_.size(); ++number) find(number);
}

void Trainer::fetch_rows() {
  std::vector<ShardRows> requests;
  requests.reserve(shards_.size());
  for (const Shard& shard : shards_)
    requests.push_back(rows_of(shard.input, shard.input.vectors()));
  counters_.evicted += reserve_rows(network_.table, requests, pool_);
  pool_.run(owners_.size(), [&](size_t owner, size_t /*thread*/) {
    owners_[owner].fetch(network_.table, requests);
  });
}

void Trainer::find_gradients(Shard& shard, float scale) const {
  const ShardScope scope;
  const at::AutoGradMode with_gradients(true);
  shard.gradients.clear();
  std::vector<at::Tensor> leaves = shard.parameters;
  for (const at::Tensor& vectors : shard.input.vectors()) {
    // Other cores wrote these. They come over far quicker in order than as the model wants them.
    pull_into_cache(vectors.data_ptr(), vectors.nbytes());
    leaves.push_back(vectors.set_requires_grad(true));
  }

  shard.loss = 0;
  if (shard.batch.rows > 0) {
    const at::Tensor logits = shard.replica.forward(shard.input);
    const at::Tensor logit_gradients = scratch(logits.sizes());
    shard.loss = training_heads_.loss(in(logits), shard.batch, scale, out(logit_gradients));
    if (!std::isfinite(shard.loss)) return;
    shard.gradients =
        torch::autograd::grad({logits}, leaves, {logit_gradients}, /*retain_graph=*/false,
                              /*create_graph=*/false, /*allow_unused=*/true);
  }
  shard.gradients.resize(leaves.size());
  for (size_t i = 0; i < leaves.size(); ++i) {
    at::Tensor& gradient = shard.gradients[i];
    gradient = gradient.defined() ? gradient.contiguous() : at::zeros_like(leaves[i]);
  }
}

void Trainer::update(Rates rates) {
  table_rule_.step = dense_rule_.step = ++counters_.updates;
  table_rule_.learning_rate = optimizer_.table_learning_rate * rates.table;
  dense_rule_.learning_rate = optimizer_.learning_rate * rates.dense;

  const size_t parameter_count = shards_[0].parameters.size();
  DenseUpdater::Gradients dense(parameter_count);
  std::vector<ShardRows> sparse;
  for (const Shard& shard : shards_) {
    for (size_t i = 0; i < parameter_count; ++i)
      dense[i].push_back(floats_of(shard.gradients[i]).data());
    sparse.push_back(rows_of(shard.input, std::span(shard.gradients).subspan(parameter_count)));
  }
  pool_.run(owners_.size(), [&](size_t owner, size_t /*thread*/) {
    const ShardScope scope;
    owners_[owner].update(network_.table, sparse, table_rule_, counts_.get());
    dense_updater_.update(owner, owners_.size(), dense, dense_rule_);
  });
  counters_.clock += kernels::decay_of_step(table_rule_, decay_);
  network_.table.set_clock(counters_.clock);
}

// Such as batch norm's running statistics, which each shard has moved towards its own rows.
void Trainer::average_buffers() {
  if (shards_[0].buffers.empty()) return;
  const std::vector<at::Tensor> averages = network_.replica.buffers();
  std::vector<const float*> terms(shards_.size());
  for (size_t i = 0; i < averages.size(); ++i) {
    // A count, or a constant, which rounding must not wear away.
    const auto is_as_first = [&](const Shard& shard) {
      return shard.buffers[i].equal(shards_[0].buffers[i]);
    };
    if (!averages[i].is_floating_point() || std::ranges::all_of(shards_, is_as_first)) {
      copy_values(shards_.back().buffers[i], averages[i]);
      continue;
    }
    std::ranges::transform(shards_, terms.begin(),
                           [&](const Shard& shard) { return floats_of(shard.buffers[i]).data(); });
    const std::span<float> average = floats_of(averages[i]);
    kernels::sum_tree(terms, average);
    for (float& value : average) value /= shards_.size();
  }
  share_buffers();
}

void Trainer::share_buffers() {
  const std::vector<at::Tensor> buffers = network_.replica.buffers();
  for (const Shard& shard : shards_) {
    for (size_t i = 0; i < buffers.size(); ++i) copy_values(buffers[i], shard.buffers[i]);
  }
}

}  // namespace fitmill
