#pragma once

#include "fitmill/models/layers.h"

namespace fitmill {

/// Logistic regression: a weight for each key and each number, all starting at zero.
class Linear : public Model {
 public:
  Linear(ModelBuilder& builder, const ModelOptions& /*options*/)
      : keys_(builder.embedding(1, 0)),
        numbers_(register_module("numbers",
                                 std::make_shared<Dense>(builder, builder.numbers(), 1, 0))) {}

  at::Tensor forward(Input& input) override {
    return keys_.sum(input).add(numbers_->forward(input.numbers()));
  }

 private:
  Embedding keys_;
  std::shared_ptr<Dense> numbers_;
};

}  // namespace fitmill
