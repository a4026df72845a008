#pragma once

#include "models/built_in/linear.h"
#include "models/built_in/mlp.h"

namespace fitmill {

/// Wide & Deep (Cheng et al., 2016): the linear model, plus an MLP.
class WideAndDeep : public Model {
 public:
  explicit WideAndDeep(ModelBuilder& builder)
      : deep_(add<Perceptron>("mlp", builder)), wide_(add<Linear>("linear", builder)) {}

  at::Tensor forward(Input& input) override {
    const at::Tensor wide = wide_->forward(input);
    return wide.add(deep_->forward(input));
  }

 private:
  std::shared_ptr<Perceptron> deep_;
  std::shared_ptr<Linear> wide_;
};

}  // namespace fitmill
