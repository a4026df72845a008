#pragma once

#include "models/built_in/fm.h"

namespace fitmill {

/// DeepFM (Guo et al., 2017): a factorization machine, plus an MLP over its vectors and the
/// numbers.
class DeepFm : public Model {
 public:
  explicit DeepFm(ModelBuilder& builder)
      : fm_(add<Fm>("fm", builder)),
        deep_(add<Mlp>("deep", builder,
                       builder.fields() * fm_->vectors().width() + builder.numbers())),
        logit_(add<Dense>("logit", builder, deep_->outputs(), builder.outputs())) {}

  at::Tensor forward(Input& input) override {
    const at::Tensor shallow = fm_->forward(input);
    const at::Tensor features = fm_->vectors().concat(input, input.numbers());
    return shallow.add(logit_->forward(deep_->forward(input, features)));
  }

 private:
  std::shared_ptr<Fm> fm_;
  std::shared_ptr<Mlp> deep_;
  std::shared_ptr<Dense> logit_;
};

}  // namespace fitmill
