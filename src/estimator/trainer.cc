#include "estimator/trainer.h"

#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>

#include <cmath>
#include <map>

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

Network new_network(const Config& config, const Layout& layout, BinaryHead head,
                    kernels::Optimizer optimizer) {
  const Replica replica(config.model, layout, config.train.seed);
  const uint64_t seed = derive_seed(config.train.seed, SeedUse::kTable);
  return {layout, replica, Table(replica.embeddings(), kernels::state_count(optimizer), seed),
          head};
}

}  // namespace

Trainer::Trainer(const Config& config, const Layout& layout, BinaryHead head, ThreadPool& pool)
    : pool_(pool),
      seed_(config.train.seed),
      optimizer_(config.optimizer),
      table_rule_(rule_for(config.optimizer, config.model.embedding_l2)),
      dense_rule_(rule_for(config.optimizer, config.model.l2)),
      network_(new_network(config, layout, head, table_rule_.optimizer)),
      dense_updater_(network_.replica.parameters(), dense_rule_.optimizer) {
  const size_t owners = std::min(pool.size(), kPartitions);
  for (size_t i = 0; i < owners; ++i) owners_.emplace_back(nth_part(kPartitions, owners, i));
  const std::vector<at::Tensor> shared = network_.replica.parameters();
  for (int64_t number = 0; number < config.train.shards; ++number) {
    const Replica replica(config.model, layout, seed_);
    replica.set_training(true);
    const Shard& shard = shards_.emplace_back(replica, replica.parameters(), replica.buffers());
    for (size_t i = 0; i < shared.size(); ++i) shard.parameters[i].set_data(shared[i].detach());
  }
}

double Trainer::step(const Infeed& infeed, uint64_t step) {
  const float scale = 1.0F / infeed.row_count();
  pool_.run(shards_.size(), [&](size_t number, size_t /*thread*/) {
    Shard& shard = shards_[number];
    infeed.take(number, shard.batch);
    shard.input.load(network_.layout, network_.table, shard.batch,
                     derive_seed(seed_, SeedUse::kNoise, step, number));
  });
  fetch_rows();
  pool_.run(shards_.size(),
            [&](size_t number, size_t /*thread*/) { find_gradients(shards_[number], scale); });
  double loss = 0;
  for (const Shard& shard : shards_) loss += shard.loss;
  if (!std::isfinite(loss)) throw not_finite("the loss");
  update(step);
  average_buffers();
  return loss;
}

void Trainer::fetch_rows() {
  std::vector<ShardRows> requests;
  requests.reserve(shards_.size());
  for (const Shard& shard : shards_)
    requests.push_back(rows_of(shard.input, shard.input.vectors()));
  reserve_rows(network_.table, requests, pool_);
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
    const auto [loss, logit_gradients] = network_.head.loss(logits, shard.batch.labels, scale);
    shard.loss = loss;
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

void Trainer::update(uint64_t step) {
  table_rule_.step = dense_rule_.step = step + 1;
  const double warmth = std::min(1.0, (step + 1.0) / (optimizer_.warmup_steps + 1.0));
  table_rule_.learning_rate = optimizer_.learning_rate;
  dense_rule_.learning_rate = optimizer_.learning_rate * warmth;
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
    owners_[owner].update(network_.table, sparse, table_rule_);
    dense_updater_.update(owner, owners_.size(), dense, dense_rule_);
  });
}

// Such as batch norm's running statistics, which each shard has moved towards its own rows.
void Trainer::average_buffers() {
  if (shards_[0].buffers.empty()) return;
  const std::vector<at::Tensor> averages = network_.replica.buffers();
  std::vector<const float*> terms(shards_.size());
  for (size_t i = 0; i < averages.size(); ++i) {
    std::ranges::transform(shards_, terms.begin(),
                           [&](const Shard& shard) { return floats_of(shard.buffers[i]).data(); });
    const std::span<float> average = floats_of(averages[i]);
    kernels::sum_tree(terms, average);
    for (float& value : average) value /= shards_.size();
    for (const Shard& shard : shards_)
      std::ranges::copy(average, floats_of(shard.buffers[i]).begin());
  }
}

}  // namespace fitmill
