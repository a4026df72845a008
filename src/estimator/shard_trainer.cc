#include "estimator/shard_trainer.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>

#include <cmath>

#include "fitmill/base/log.h"
#include "fitmill/kernels/elementwise.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

ShardRows rows_of(const Input& input, std::span<const at::Tensor> matrices) {
  ShardRows rows{&input.distinct()};
  for (const at::Tensor& matrix : matrices) rows.matrices.push_back(floats_of(matrix).data());
  return rows;
}

}  // namespace

ShardTrainer::ShardTrainer(const Parts& parts) : Trainer(parts) {
  const size_t owners = std::min(pool_.size(), kPartitions);
  for (size_t i = 0; i < owners; ++i) owners_.emplace_back(nth_part(kPartitions, owners, i));

  const std::vector<NamedTensor> shared = network_.replica.state();
  for (size_t number = 0; number < shard_count_; ++number) {
    const Replica replica(blueprint_, seed_);
    replica.set_training(true);
    const Shard& shard = shards_.emplace_back(replica, replica.parameters(), replica.buffers());
    const std::vector<NamedTensor> own = replica.state();
    if (own.size() != shared.size()) throw Error("the model_fn must make the same model each time");
    for (size_t i = 0; i + shard.buffers.size() < own.size(); ++i)
      own[i].tensor.set_data(shared[i].tensor.detach());
  }
}

Stretch ShardTrainer::take_steps(TrainingData& data, Range steps, const RatesOfStep& rates) {
  Stretch loop;
  for (uint64_t step = steps.begin; step < steps.end && std::isfinite(loop.loss); ++step) {
    const Stretch taken = take_step(data, step, rates(step));
    if (taken.steps == 0) break;
    loop.add(taken);
  }
  return loop;
}

void ShardTrainer::load_shards(TrainingData& data, uint64_t step) {
  data.seek(step);
  pool_.run(shards_.size(), [&](size_t number, size_t /*thread*/) {
    Shard& shard = shards_[number];
    data.take(number, shard.batch);
    shard.input.load(network_.layout, network_.table, shard.batch);
  });
}

Stretch ShardTrainer::take_step(TrainingData& data, uint64_t step, Rates rates) {
  load_shards(data, step);
  Stretch taken{.steps = 1};
  for (const Shard& shard : shards_) taken.rows += shard.batch.rows;
  if (taken.rows == 0) return {};

  fetch_rows();
  find_all_gradients(step, loss_scale(taken.rows));
  for (const Shard& shard : shards_) taken.loss += shard.loss;
  if (!std::isfinite(taken.loss)) return {1, taken.rows, 0, NAN};
  update(rates);
  average_buffers();
  return taken;
}

// Shards that ran at once would draw from LibTorch's one generator in any order. So once a model is
// seen to draw from it, the step is done again, and from then on, with the shards taking turns.
void ShardTrainer::find_all_gradients(uint64_t step, float scale) {
  const auto find = [&](size_t number) {
    const uint64_t seed = noise_seed(step, number);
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

void ShardTrainer::fetch_rows() {
  std::vector<ShardRows> requests;
  requests.reserve(shards_.size());
  for (const Shard& shard : shards_)
    requests.push_back(rows_of(shard.input, shard.input.vectors()));
  counters_.evicted += reserve_rows(network_.table, requests, pool_);
  pool_.run(owners_.size(), [&](size_t owner, size_t /*thread*/) {
    owners_[owner].fetch(network_.table, requests);
  });
}

void ShardTrainer::find_gradients(Shard& shard, float scale) const {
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

void ShardTrainer::update(Rates rates) {
  begin_update(rates);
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
  end_update();
}

// Such as batch norm's running statistics, which each shard has moved towards its own rows.
void ShardTrainer::average_buffers() {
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

void ShardTrainer::share_buffers() {
  const std::vector<at::Tensor> buffers = network_.replica.buffers();
  for (const Shard& shard : shards_) {
    for (size_t i = 0; i < buffers.size(); ++i) copy_values(buffers[i], shard.buffers[i]);
  }
}

}  // namespace fitmill
