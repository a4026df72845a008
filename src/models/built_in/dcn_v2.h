#pragma once

#include "fitmill/models/layers.h"

namespace fitmill {

/// DCN-V2 (Wang et al., 2021), in its parallel form: cross layers beside an MLP, both over the
/// fields' vectors and the numbers.
class DcnV2 : public Model {
 public:
  explicit DcnV2(ModelBuilder& builder) : vectors_(builder.embedding()) {
    const int64_t inputs = builder.fields() * vectors_.width() + builder.numbers();
    for (int64_t i = 0; i < builder.options().cross_layers; ++i)
      crosses_.push_back(add<Dense>(fmt::format("cross{}", i), builder, inputs, inputs));
    cross_logit_ = add<Dense>("cross_logit", builder, inputs, builder.outputs());
    deep_ = add<Mlp>("deep", builder, inputs);
    logit_ = add<Dense>("logit", builder, deep_->outputs(), builder.outputs());
  }

  at::Tensor forward(Input& input) override {
    const at::Tensor features = vectors_.concat(input, input.numbers());
    at::Tensor crossed = features;
    for (const auto& layer : crosses_)
      crossed = multiply_add(features, layer->forward(crossed), crossed);
    const at::Tensor of_crosses = cross_logit_->forward(crossed);
    return of_crosses.add(logit_->forward(deep_->forward(input, features)));
  }

 private:
  Embedding vectors_;
  std::vector<std::shared_ptr<Dense>> crosses_;
  std::shared_ptr<Dense> cross_logit_;
  std::shared_ptr<Mlp> deep_;
  std::shared_ptr<Dense> logit_;
};

}  // namespace fitmill
