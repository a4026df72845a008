#pragma once

#include <ATen/ops/cat.h>

#include "models/built_in/linear.h"

namespace fitmill {

/// Neural factorization machine (He and Chua, 2017): the linear model, plus an MLP over the summed
/// products of all pairs of vectors, and the numbers.
class Nfm : public Model {
 public:
  explicit Nfm(ModelBuilder& builder)
      : vectors_(builder.embedding()),
        linear_(add<Linear>("linear", builder)),
        deep_(add<Mlp>("deep", builder, vectors_.width() + builder.numbers())),
        logit_(add<Dense>("logit", builder, deep_->outputs(), builder.outputs())) {}

  at::Tensor forward(Input& input) override {
    const at::Tensor features = at::cat({vectors_.pair_products(input), input.numbers()}, 1);
    const at::Tensor linear = linear_->forward(input);
    return linear.add(logit_->forward(deep_->forward(input, features)));
  }

 private:
  Embedding vectors_;
  std::shared_ptr<Linear> linear_;
  std::shared_ptr<Mlp> deep_;
  std::shared_ptr<Dense> logit_;
};

}  // namespace fitmill
