#pragma once
#include <numbers>

#include <fmt/ranges.h>

#include "fitmill/base/error.h"
#include "fitmill/models/layers.h"

namespace fitmill {

/// Rounds of 3 by 3 convolution, ReLU and 2 by 2 max pooling, and then an MLP.
class Cnn : public Model {
 public:
  explicit Cnn(ModelBuilder& builder) {
    const auto& sizes = builder.shape();
    if (sizes.size() != 2 && sizes.size() != 3) {
      throw Error("cnn needs images, and these rows have the shape {}", sizes)
          .with_hint("give arrays of images, or reshape flat ones with features.shape");
    }
    has_channels_first_ = sizes.size() == 3 && sizes[0] < sizes[2];
    ImageShape shape{sizes[0], sizes[1], sizes.size() == 3 ? sizes[2] : 1};
    if (has_channels_first_) shape = {sizes[1], sizes[2], sizes[0]};
    const auto& filters = builder.options().filters;
    for (const int64_t count : filters.empty() ? std::vector<int64_t>{32, 64} : filters) {
      rounds_.emplace_back(
          shape, add<Filters>(fmt::format("convolution{}", rounds_.size()), builder, count,
                              9 * shape.channels, std::numbers::sqrt3));
      shape = shape.pooled(count);
    }
    deep_ = add<Mlp>("deep", builder, shape.size());
    logit_ = add<Dense>("logit", builder, deep_->outputs(), builder.outputs());
  }

  at::Tensor forward(Input& input) override {
    at::Tensor x = input.numbers();
    if (has_channels_first_) x = x.unflatten(1, {rounds_[0].first.channels, -1}).mT().flatten(1);
    for (const auto& [shape, filters] : rounds_)
      x = convolve_images(x, shape, filters->weight, filters->bias);
    return logit_->forward(deep_->forward(input, x));
  }

 private:
  bool has_channels_first_;
  std::vector<std::pair<ImageShape, std::shared_ptr<Filters>>> rounds_;
  std::shared_ptr<Mlp> deep_;
  std::shared_ptr<Dense> logit_;
};

}  // namespace fitmill
