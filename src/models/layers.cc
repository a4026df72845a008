#include "fitmill/models/layers.h"

#include <ATen/ops/batch_norm.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>
#include <fmt/format.h>

#include <cmath>

namespace fitmill {

Dense::Dense(ModelBuilder& builder, int64_t inputs, int64_t outputs, float gain)
    : weight_(register_parameter("weight",
                                 builder.uniform({inputs, outputs}, gain / std::sqrt(inputs)))),
      bias_(register_parameter("bias", at::zeros({outputs}))) {}

at::Tensor Dense::forward(const at::Tensor& x, Activation activation) const {
  return dense(x, weight_, bias_, activation);
}

Filters::Filters(ModelBuilder& builder, int64_t count, int64_t taps, float gain)
    : weight(register_parameter("weight", builder.uniform({count, taps}, gain / std::sqrt(taps)))),
      bias(register_parameter("bias", at::zeros({count}))) {}

BatchNorm::BatchNorm(int64_t width, double decay)
    : weight_(register_parameter("weight", at::ones({width}))),
      bias_(register_parameter("bias", at::zeros({width}))),
      mean_(register_buffer("mean", at::zeros({width}))),
      variance_(register_buffer("variance", at::ones({width}))),
      decay_(decay) {}

at::Tensor BatchNorm::forward(const at::Tensor& x) const {
  return at::batch_norm(x, weight_, bias_, mean_, variance_, is_training() && x.size(0) > 1,
                        /*momentum=*/1 - decay_, /*eps=*/1e-5, /*cudnn_enabled=*/false);
}

Mlp::Mlp(ModelBuilder& builder, int64_t inputs, std::span<const int64_t> sizes)
    : dropout_(builder.options().dropout), outputs_(inputs) {
  const ModelOptions& options = builder.options();
  check_one_or_each("model.dropout", dropout_.size(), sizes.size(), "layers");
  for (const int64_t size : sizes) {
    const size_t number = layers_.size();
    layers_.push_back(register_module(fmt::format("dense{}", number),
                                      std::make_shared<Dense>(builder, outputs_, size)));
    if (options.batch_norm) {
      norms_.push_back(
          register_module(fmt::format("norm{}", number),
                          std::make_shared<BatchNorm>(size, options.batch_norm_decay)));
    }
    outputs_ = size;
  }
}

at::Tensor Mlp::forward(Input& input, at::Tensor x) const {
  for (size_t i = 0; i < layers_.size(); ++i) {
    x = norms_.empty() ? layers_[i]->forward(x, Activation::kRelu)
                       : norms_[i]->forward(layers_[i]->forward(x)).relu_();
    if (is_training()) x = seeded_dropout(x, one_or_each(dropout_, i), input.next_noise_seed());
  }
  return x;
}

}  // namespace fitmill
