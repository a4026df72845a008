#pragma once

#include <span>

#include "fitmill/models/model.h"
#include "fitmill/models/operations.h"

namespace fitmill {

class Dense : public torch::nn::Module {
 public:
  /// Weights start within `gain / sqrt(inputs)` of zero.
  Dense(ModelBuilder& builder, int64_t inputs, int64_t outputs, float gain = 1);

  [[nodiscard]] at::Tensor forward(const at::Tensor& x,
                                   Activation activation = Activation::kNone) const;

 private:
  at::Tensor weight_;
  at::Tensor bias_;
};

/// The parameters of a convolution: a row of `taps` weights, and a bias, for each filter.
struct Filters : torch::nn::Module {
  Filters(ModelBuilder& builder, int64_t count, int64_t taps, float gain = 1);

  at::Tensor weight;
  at::Tensor bias;
};

/// Normalises by the shard's own rows in training, or by its running statistics under two rows.
class BatchNorm : public torch::nn::Module {
 public:
  explicit BatchNorm(int64_t width, double decay = 0.9);

  [[nodiscard]] at::Tensor forward(const at::Tensor& x) const;

 private:
  at::Tensor weight_;
  at::Tensor bias_;
  at::Tensor mean_;
  at::Tensor variance_;
  double decay_;
};

/// Layers of dense, batch norm, ReLU and dropout, where the settings ask for the second and last.
class Mlp : public torch::nn::Module {
 public:
  Mlp(ModelBuilder& builder, int64_t inputs, std::span<const int64_t> sizes);
  /// Of the sizes in `model.hidden`.
  Mlp(ModelBuilder& builder, int64_t inputs) : Mlp(builder, inputs, builder.options().hidden) {}

  [[nodiscard]] int64_t outputs() const { return outputs_; }
  [[nodiscard]] at::Tensor forward(Input& input, at::Tensor x) const;

 private:
  std::vector<std::shared_ptr<Dense>> layers_;
  std::vector<std::shared_ptr<BatchNorm>> norms_;
  std::vector<double> dropout_;
  int64_t outputs_;
};

}  // namespace fitmill
