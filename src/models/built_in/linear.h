#pragma once

#include "fitmill/models/layers.h"

namespace fitmill {

/// Logistic regression: a weight for each key and each number, all starting at zero.
class Linear : public Model {
 public:
  explicit Linear(ModelBuilder& builder)
      : keys_(builder.embedding(builder.outputs(), 0)),
        numbers_(add<Dense>("numbers", builder, builder.numbers(), builder.outputs(), 0)) {}

  at::Tensor forward(Input& input) override {
    return keys_.sum(input).add(numbers_->forward(input.numbers()));
  }

 private:
  Embedding keys_;
  std::shared_ptr<Dense> numbers_;
};

}  // namespace fitmill
