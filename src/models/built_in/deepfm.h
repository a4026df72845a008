#pragma once

#include "models/built_in/fm.h"

namespace fitmill {

/// DeepFM (Guo et al., 2017): a factorization machine, plus an MLP over its vectors and the
/// numbers.
class DeepFm : public Model {
 public:
  DeepFm(ModelBuilder& builder, const ModelOptions& options) {
    const int64_t inputs = builder.fields() * options.embedding_size + builder.numbers();
    fm_ = register_module("fm", std::make_shared<Fm>(builder, options));
    deep_ =
        register_module("deep", std::make_shared<Mlp>(builder, inputs, options.hidden, options));
    logit_ = register_module("logit", std::make_shared<Dense>(builder, deep_->outputs(), 1));
  }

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
