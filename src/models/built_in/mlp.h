#pragma once

#include "fitmill/models/layers.h"

namespace fitmill {

/// An MLP over the numbers, and the fields' vectors if there are any.
class Perceptron : public Model {
 public:
  explicit Perceptron(ModelBuilder& builder) {
    if (builder.fields() > 0) vectors_ = builder.embedding();
    deep_ = add<Mlp>("deep", builder,
                     builder.fields() * builder.options().embedding_size + builder.numbers());
    logit_ = add<Dense>("logit", builder, deep_->outputs(), builder.outputs());
  }

  at::Tensor forward(Input& input) override {
    const at::Tensor features =
        vectors_ ? vectors_->concat(input, input.numbers()) : input.numbers();
    return logit_->forward(deep_->forward(input, features));
  }

 private:
  std::optional<Embedding> vectors_;
  std::shared_ptr<Mlp> deep_;
  std::shared_ptr<Dense> logit_;
};

}  // namespace fitmill
