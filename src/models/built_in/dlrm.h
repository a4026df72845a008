#pragma once

#include "fitmill/kernels/dots.h"
#include "fitmill/models/layers.h"

namespace fitmill {

/// DLRM (Naumov et al., 2019): a bottom MLP makes one more vector of the numbers, and a top MLP
/// reads that vector and the dot products of all pairs. Where there are no numbers, the sum of the
/// row's vectors takes its place.
class Dlrm : public Model {
 public:
  Dlrm(ModelBuilder& builder, const ModelOptions& options)
      : width_(options.embedding_size),
        vectors_(builder.embedding(width_, options.initial_deviation)) {
    if (builder.numbers() > 0) {
      std::vector<int64_t> sizes = options.bottom;
      sizes.push_back(width_);
      bottom_ = register_module("bottom",
                                std::make_shared<Mlp>(builder, builder.numbers(), sizes, options));
    }
    const int64_t inputs = kernels::pair_count(builder.fields() + 1) + width_;
    top_ = register_module("top", std::make_shared<Mlp>(builder, inputs, options.hidden, options));
    logit_ = register_module("logit", std::make_shared<Dense>(builder, top_->outputs(), 1));
  }

  at::Tensor forward(Input& input) override {
    const at::Tensor last =
        bottom_ ? bottom_->forward(input, input.numbers()) : vectors_.sum(input);
    return logit_->forward(
        top_->forward(input, pairwise_dots(vectors_.concat(input, last), width_)));
  }

 private:
  int64_t width_;
  Embedding vectors_;
  std::shared_ptr<Mlp> bottom_;
  std::shared_ptr<Mlp> top_;
  std::shared_ptr<Dense> logit_;
};

}  // namespace fitmill
