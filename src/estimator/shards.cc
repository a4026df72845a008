#include "estimator/shards.h"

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

Shards::Shards(TrainingState& state, Range numbers, std::unique_ptr<device::DeviceShard> on_device)
    : state_(state),
      numbers_(numbers),
      parameter_count_(state.network_.replica.parameters().size()),
      on_device_(std::move(on_device)),
      takes_turns_(on_device_ != nullptr) {
  const std::vector<NamedTensor> shared = state.network_.replica.state();
  for (size_t i = 0; i < numbers.size(); ++i) {
    const Replica replica(state.blueprint_, state.seed_);
    replica.set_training(true);
    const Shard& shard = shards_.emplace_back(replica, replica.parameters(), replica.buffers());
    const std::vector<NamedTensor> own = replica.state();
    if (own.size() != shared.size()) throw Error("the model_fn must make the same model each time");
    for (size_t n = 0; n + shard.buffers.size() < own.size(); ++n)
      own[n].tensor.set_data(shared[n].tensor.detach());
  }
}

void Shards::load_into(size_t turn, TrainingData& data, uint64_t step) {
  data.seek(step);
  state_.pool_.run(size(), [&](size_t i, size_t /*thread*/) {
    auto& [batch, input] = shards_[i].feeds[turn];
    data.take(numbers_.begin + i, batch);
    input.load(state_.network_.layout, state_.network_.table, batch);
  });
}

size_t Shards::rows() const {
  size_t count = 0;
  for (size_t i = 0; i < size(); ++i) count += feed(i).batch.rows;
  return count;
}

double Shards::loss() const {
  double sum = 0;
  for (const Shard& shard : shards_) sum += shard.loss;
  return sum;
}

std::vector<ShardRows> Shards::vectors() const {
  std::vector<ShardRows> rows(size());
  for (size_t i = 0; i < size(); ++i) rows[i] = rows_of(feed(i).input, feed(i).input.vectors());
  return rows;
}

std::vector<ShardRows> Shards::vector_gradients() const {
  std::vector<ShardRows> rows(size());
  for (size_t i = 0; i < size(); ++i)
    rows[i] = rows_of(feed(i).input, std::span(shards_[i].gradients).subspan(parameter_count_));
  return rows;
}

DenseUpdater::Gradients Shards::dense_gradients() const {
  DenseUpdater::Gradients dense(parameter_count_);
  for (const Shard& shard : shards_) {
    for (size_t i = 0; i < parameter_count_; ++i)
      dense[i].push_back(floats_of(shard.gradients[i]).data());
  }
  return dense;
}

// Shards that ran at once would draw from LibTorch's one generator in any order. So once a model is
// seen to draw from it, the step is done again, and from then on, with the shards taking turns.
void Shards::find_gradients(uint64_t step, float scale) {
  const auto find = [&](size_t i) {
    const uint64_t seed = state_.noise_seed(step, numbers_.begin + i);
    std::optional<GeneratorScope> generator;
    if (takes_turns_) generator.emplace(seed);
    find_own_gradients(shards_[i], scale, seed);
  };
  const at::Tensor before =
      state_.blueprint_.is_custom() && !takes_turns_ ? generator_state() : at::Tensor();
  state_.pool_.run(size(), [&](size_t i, size_t /*thread*/) { find(i); });
  if (!before.defined() || before.equal(generator_state())) return;

  takes_turns_ = true;
  if (size() > 1)
    log::warn(
        "the model draws from LibTorch's generator, so its shards take turns; with seeded_dropout "
        "they would run at once");
  share_buffers();
  for (size_t i = 0; i < size(); ++i) find(i);
}

void Shards::find_own_gradients(Shard& shard, float scale, uint64_t noise_seed) const {
  const ShardScope scope;
  const at::AutoGradMode with_gradients(true);
  auto& [batch, input] = shard.feeds[turn_];
  shard.gradients.clear();
  std::vector<at::Tensor> leaves = shard.parameters;
  for (const at::Tensor& vectors : input.vectors()) {
    // Other cores wrote these. They come over far quicker in order than as the model wants them.
    pull_into_cache(vectors.data_ptr(), vectors.nbytes());
    leaves.push_back(vectors.set_requires_grad(true));
  }

  shard.loss = 0;
  const auto gradients_of = [&](const at::Tensor& logits) {
    const at::Tensor gradients = scratch(logits.sizes());
    shard.loss = state_.training_heads_.loss(in(logits), batch, scale, out(gradients));
    return std::isfinite(shard.loss) ? gradients : at::Tensor();
  };
  if (batch.rows > 0 && on_device_) {
    shard.gradients =
        on_device_->find_gradients(shard.replica, batch, input, noise_seed, gradients_of);
  } else if (batch.rows > 0) {
    input.seed_noise(noise_seed);
    const at::Tensor logits = shard.replica.forward(input);
    if (const at::Tensor of_logits = gradients_of(logits); of_logits.defined()) {
      shard.gradients = torch::autograd::grad({logits}, leaves, {of_logits}, /*retain_graph=*/false,
                                              /*create_graph=*/false, /*allow_unused=*/true);
    }
  }
  shard.gradients.resize(leaves.size());
  for (size_t i = 0; i < leaves.size(); ++i) {
    at::Tensor& gradient = shard.gradients[i];
    gradient = gradient.defined() ? gradient.contiguous() : at::zeros_like(leaves[i]);
  }
}

std::vector<Shards::Buffers> Shards::buffers() const {
  std::vector<Buffers> all(size());
  std::ranges::transform(shards_, all.begin(), &Shard::buffers);
  return all;
}

void Shards::average_buffers(std::span<const Buffers> all) {
  if (all.empty() || all[0].empty()) return;
  const Buffers averages = state_.network_.replica.buffers();
  std::vector<const float*> terms(all.size());
  for (size_t i = 0; i < averages.size(); ++i) {
    // A count, or a constant, which rounding must not wear away.
    const auto is_as_first = [&](const Buffers& own) { return own[i].equal(all[0][i]); };
    if (!averages[i].is_floating_point() || std::ranges::all_of(all, is_as_first)) {
      copy_values(all.back()[i], averages[i]);
      continue;
    }
    std::ranges::transform(all, terms.begin(),
                           [&](const Buffers& own) { return floats_of(own[i]).data(); });
    const std::span<float> average = floats_of(averages[i]);
    kernels::sum_tree(terms, average);
    for (float& value : average) value /= all.size();
  }
  share_buffers();
}

void Shards::share_buffers() {
  const Buffers shared = state_.network_.replica.buffers();
  for (const Shard& shard : shards_) {
    for (size_t i = 0; i < shared.size(); ++i) copy_values(shared[i], shard.buffers[i]);
  }
}

}  // namespace fitmill
