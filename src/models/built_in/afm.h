#pragma once

#include "fitmill/base/error.h"
#include "models/built_in/linear.h"

namespace fitmill {

/// Attentional factorization machine (Xiao et al., 2017): the linear model, plus a dense layer over
/// the products of all pairs of fields, summed by attention.
class Afm : public Model {
 public:
  explicit Afm(ModelBuilder& builder)
      : vectors_(builder.embedding()),
        linear_(add<Linear>("linear", builder)),
        dropout_(one_or_each(builder.options().dropout, 0)) {
    if (builder.fields() < 2) {
      throw Error("afm needs two or more fields, and this data has {}", builder.fields())
          .with_hint("libsvm rows of differing lengths are one field; try --model nfm");
    }
    check_one_or_each("model.dropout", builder.options().dropout.size(), 1, "layers");
    const int64_t width = vectors_.width();
    const int64_t size = builder.options().attention_size;
    weight_ = register_parameter("attention_weight",
                                 builder.uniform({width, size}, 1 / std::sqrt(width)));
    bias_ = register_parameter("attention_bias", builder.uniform({size}, 0));
    query_ = register_parameter("attention_query", builder.uniform({size}, 1 / std::sqrt(size)));
    logit_ = add<Dense>("logit", builder, width, builder.outputs(), std::sqrt(3 * width));
  }

  at::Tensor forward(Input& input) override {
    at::Tensor summary = attend_to_pairs(vectors_.concat(input), weight_, bias_, query_);
    if (is_training()) summary = seeded_dropout(summary, dropout_, input.next_noise_seed());
    const at::Tensor linear = linear_->forward(input);
    return linear.add(logit_->forward(summary));
  }

 private:
  Embedding vectors_;
  std::shared_ptr<Linear> linear_;
  float dropout_;
  at::Tensor weight_;
  at::Tensor bias_;
  at::Tensor query_;
  std::shared_ptr<Dense> logit_;
};

}  // namespace fitmill
