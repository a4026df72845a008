#pragma once

#include <ATen/ops/cat.h>

#include "fitmill/base/error.h"
#include "fitmill/models/layers.h"

namespace fitmill {

/// Deep interest network (Zhou et al., 2018): an MLP over the features and, for each history, the
/// sum of its items' vectors, weighted by what a small MLP makes of each beside the candidate's.
class Din : public Model {
 public:
  explicit Din(ModelBuilder& builder)
      : vectors_(builder.embedding()), sequences_(builder.sequences()) {
    if (sequences_.empty()) {
      throw Error("din needs a list that shares its values with a category")
          .with_hint("name the two, as in --set features.shared=item=history");
    }
    const int64_t width = vectors_.width();
    const int64_t size = builder.options().attention_size;
    for (size_t i = 0; i < sequences_.size(); ++i) {
      units_.push_back({add<Dense>(fmt::format("attention{}", i), builder, 3 * width, size),
                        add<Dense>(fmt::format("weight{}", i), builder, size, 1)});
    }
    const int64_t vectors = builder.fields() + 2 * std::ssize(sequences_);
    deep_ = add<Mlp>("deep", builder, vectors * width + builder.numbers());
    logit_ = add<Dense>("logit", builder, deep_->outputs(), builder.outputs());
  }

  at::Tensor forward(Input& input) override {
    const int64_t width = vectors_.width();
    std::vector parts{vectors_.concat(input, input.numbers())};
    for (size_t i = 0; i < sequences_.size(); ++i) {
      const auto [history, field] = sequences_[i];
      const at::Tensor candidate = parts[0].narrow(1, field * width, width);
      const at::Tensor pairs = vectors_.pair_items(input, history, field);
      const at::Tensor weights =
          units_[i].weight->forward(units_[i].hidden->forward(pairs, Activation::kRelu));
      const at::Tensor interest = vectors_.weigh_items(input, history, weights);
      parts.insert(parts.end(), {interest, interest.mul(candidate)});
    }
    return logit_->forward(deep_->forward(input, at::cat(parts, 1)));
  }

 private:
  struct ActivationUnit {
    std::shared_ptr<Dense> hidden;
    std::shared_ptr<Dense> weight;
  };

  Embedding vectors_;
  std::vector<Layout::Sequence> sequences_;
  std::vector<ActivationUnit> units_;
  std::shared_ptr<Mlp> deep_;
  std::shared_ptr<Dense> logit_;
};

}  // namespace fitmill
