#pragma once

#include "models/built_in/linear.h"

namespace fitmill {

/// Factorization machine (Rendle, 2010): the linear model, plus a dot product for each pair of
/// keys.
class Fm : public Model {
 public:
  Fm(ModelBuilder& builder, const ModelOptions& options)
      : vectors_(builder.embedding(options.embedding_size, options.initial_deviation)),
        linear_(register_module("linear", std::make_shared<Linear>(builder, options))) {}

  [[nodiscard]] const Embedding& vectors() const { return vectors_; }

  at::Tensor forward(Input& input) override {
    return linear_->forward(input).add(vectors_.pair_sum(input));
  }

 private:
  Embedding vectors_;
  std::shared_ptr<Linear> linear_;
};

}  // namespace fitmill
