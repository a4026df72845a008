#pragma once

#include "fitmill/kernels/dots.h"
#include "fitmill/models/layers.h"

namespace fitmill {

/// DLRM (Naumov et al., 2019): a bottom MLP makes one more vector of the numbers, and a top MLP
/// reads that vector and the dot products of all pairs. Where there are no numbers, the sum of the
/// row's vectors takes its place.
class Dlrm : public Model {
 public:
  explicit Dlrm(ModelBuilder& builder) : vectors_(builder.embedding()) {
    if (builder.numbers() > 0) {
      std::vector<int64_t> sizes = builder.options().bottom;
      sizes.push_back(vectors_.width());
      bottom_ = add<Mlp>("bottom", builder, builder.numbers(), sizes);
    }
    top_ = add<Mlp>("top", builder, kernels::pair_count(builder.fields() + 1) + vectors_.width());
    logit_ = add<Dense>("logit", builder, top_->outputs(), builder.outputs());
  }

  at::Tensor forward(Input& input) override {
    const at::Tensor last =
        bottom_ ? bottom_->forward(input, input.numbers()) : vectors_.sum(input);
    const at::Tensor dots = pairwise_dots(vectors_.concat(input, last), vectors_.width());
    return logit_->forward(top_->forward(input, dots));
  }

 private:
  Embedding vectors_;
  std::shared_ptr<Mlp> bottom_;
  std::shared_ptr<Mlp> top_;
  std::shared_ptr<Dense> logit_;
};

}  // namespace fitmill
