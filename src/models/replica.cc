#include "fitmill/models/replica.h"

#include <algorithm>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"
#include "fitmill/models/model.h"
#include "fitmill/models/tensors.h"

namespace fitmill {

Replica::Replica(const Blueprint& blueprint, uint64_t seed) : outputs_(blueprint.outputs) {
  if (blueprint.is_custom() && !blueprint.model_fn) {
    throw Error("this is a custom model, and its code was not given")
        .with_hint(
            "name its library with --plugin, or pass its model_fn; a Python model needs neither "
            "once Python has exported it");
  }
  ModelBuilder builder(blueprint, derive_seed(seed, SeedUse::kWeights));
  {
    const GeneratorScope scope(derive_seed(seed, SeedUse::kWeights));
    const at::AutoGradMode with_gradients(true);
    model_ = blueprint.is_custom() ? blueprint.model_fn(builder) : make_built_in_model(builder);
  }
  if (!model_) throw Error("the model_fn gave no model");
  model_->eval();
  embeddings_ = builder.embeddings_;
  allows_replay_ = builder.allows_replay_ || !blueprint.is_custom();

  for (const auto& [name, value] : blueprint.params) {
    if (builder.params_read_.contains(name)) continue;
    const std::vector known(builder.params_read_.begin(), builder.params_read_.end());
    throw Error("the model has no param {}", quote(name))
        .with_hint("it reads {}", known.empty() ? "none" : quote_some(known));
  }
  for (const auto& [name, tensor] : state()) {
    if (!tensor.is_cpu() ||
        (tensor.scalar_type() != at::kFloat && tensor.scalar_type() != at::kLong))
      throw Error("the model's {} is a {}, where float or int64 on the CPU is needed", quote(name),
                  tensor.toString());
    tensor.set_data(tensor.detach().contiguous());
  }
}

std::vector<at::Tensor> Replica::parameters() const {
  std::vector<at::Tensor> learning;
  for (const at::Tensor& tensor : model_->parameters()) {
    const auto is_same = [&](const at::Tensor& other) { return other.is_same(tensor); };
    if (tensor.requires_grad() && std::ranges::none_of(learning, is_same))
      learning.push_back(tensor);
  }
  return learning;
}

std::vector<at::Tensor> Replica::buffers() const { return model_->buffers(); }

std::vector<NamedTensor> Replica::state() const {
  std::vector<NamedTensor> state;
  for (const auto& item : model_->named_parameters()) state.push_back({item.key(), item.value()});
  for (const auto& item : model_->named_buffers()) state.push_back({item.key(), item.value()});
  return state;
}

void Replica::set_training(bool is_training) const { model_->train(is_training); }

at::Tensor Replica::forward(Input& input) const {
  const int64_t rows = input.numbers().size(0);
  at::Tensor logits = model_->forward(input);
  if (logits.defined() && logits.dim() == 1 && outputs_ == 1) logits = logits.unsqueeze(1);
  if (!logits.defined() || logits.sizes() != at::IntArrayRef{rows, outputs_}) {
    throw Error("expected logits of [{}, {}] from the model, got {}", rows, outputs_,
                logits.defined() ? c10::str(logits.sizes()) : "none")
        .with_hint("its last layer should be builder.outputs() wide");
  }
  return with_dense_rows(logits);
}

}  // namespace fitmill
