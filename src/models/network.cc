#include "fitmill/models/network.h"

#include <algorithm>

#include "fitmill/base/error.h"
#include "fitmill/kernels/elementwise.h"
#include "fitmill/models/model.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

void shift(const at::Tensor& logits, float offset, std::span<float> shifted) {
  if (logits.numel() != std::ssize(shifted)) {
    throw Error("the model gave {} logits for {} rows", logits.numel(), shifted.size());
  }
  const at::Tensor values = logits.contiguous();
  std::ranges::transform(floats_of(values), shifted.begin(),
                         [=](float logit) { return logit + offset; });
}

}  // namespace

Error not_finite(std::string_view what) {
  return Error("{} is NaN or infinite", what)
      .with_hint(
          "train with a lower optimizer.learning_rate, or with numbers scaled by features.scaling")
      .as_failure();
}

BinaryHead::Loss BinaryHead::loss(const at::Tensor& logits, std::span<const float> labels,
                                  float scale) const {
  const at::Tensor gradients = scratch({std::ssize(labels), 1});
  const std::span<float> values = floats_of(gradients);
  shift(logits, offset, values);
  return {kernels::logistic_loss(values, labels.data(), scale, values.data()), gradients};
}

void BinaryHead::predict(const at::Tensor& logits, std::span<float> probabilities) const {
  shift(logits, offset, probabilities);
  kernels::sigmoid(probabilities);
}

Replica::Replica(const ModelOptions& options, const Layout& layout, uint64_t seed) {
  ModelBuilder builder(layout, derive_seed(seed, SeedUse::kWeights));
  model_ = built_in_model(options)(builder);
  model_->eval();
  embeddings_ = builder.embeddings();
}

std::vector<at::Tensor> Replica::parameters() const { return model_->parameters(); }
std::vector<at::Tensor> Replica::buffers() const { return model_->buffers(); }

std::vector<NamedTensor> Replica::state() const {
  std::vector<NamedTensor> state;
  for (const auto& item : model_->named_parameters()) state.push_back({item.key(), item.value()});
  for (const auto& item : model_->named_buffers()) state.push_back({item.key(), item.value()});
  return state;
}

void Replica::set_training(bool is_training) const { model_->train(is_training); }

at::Tensor Replica::forward(Input& input) const { return model_->forward(input); }

void Network::score(const Batch& batch, Input& input, std::vector<float>& probabilities) const {
  probabilities.resize(batch.rows);
  if (batch.rows == 0) return;
  const ShardScope scope;
  const at::NoGradGuard no_gradients;
  input.load(layout, table, batch);
  input.look_up(table);
  head.predict(replica.forward(input), probabilities);
}

}  // namespace fitmill
