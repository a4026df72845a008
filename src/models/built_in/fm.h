#pragma once

#include "models/built_in/linear.h"

namespace fitmill {

/// Factorization machine (Rendle, 2010): the linear model, plus a dot product for each pair of
/// keys. With several logits, each weighs the places of the vectors in its own way.
class Fm : public Model {
 public:
  explicit Fm(ModelBuilder& builder)
      : vectors_(builder.embedding()), linear_(add<Linear>("linear", builder)) {
    if (builder.outputs() > 1)
      mix_ = add<Dense>("mix", builder, vectors_.width(), builder.outputs(),
                        std::sqrt(3 * vectors_.width()));
  }

  [[nodiscard]] const Embedding& vectors() const { return vectors_; }

  at::Tensor forward(Input& input) override {
    const at::Tensor linear = linear_->forward(input);
    return linear.add(mix_ ? mix_->forward(vectors_.pair_products(input))
                           : vectors_.pair_sum(input));
  }

 private:
  Embedding vectors_;
  std::shared_ptr<Linear> linear_;
  std::shared_ptr<Dense> mix_;
};

}  // namespace fitmill
