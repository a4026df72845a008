#pragma once

#include "fitmill/base/error.h"
#include "fitmill/models/layers.h"

namespace fitmill {

/// FinalMLP (Mao et al., 2023): two MLPs, each behind a learnt gate on the features, joined by a
/// bilinear form for each of several parts of their outputs.
class FinalMlp : public Model {
 public:
  explicit FinalMlp(ModelBuilder& builder) : vectors_(builder.embedding()) {
    const ModelOptions& options = builder.options();
    const int64_t inputs = builder.fields() * vectors_.width() + builder.numbers();
    const int64_t parts = options.fusion_heads;
    for (size_t i = 0; i < streams_.size(); ++i) {
      const auto& sizes =
          i == 0 || options.second_hidden.empty() ? options.hidden : options.second_hidden;
      auto& [gate, mlp, logit] = streams_[i];
      gate = register_parameter(fmt::format("gate{}", i), builder.uniform({1, inputs}, 0));
      mlp = add<Mlp>(fmt::format("stream{}", i), builder, inputs, sizes);
      logit = add<Dense>(fmt::format("logit{}", i), builder, mlp->outputs(), builder.outputs());
      if (mlp->outputs() % parts != 0)
        throw Error("model.fusion_heads: {} does not divide a last layer of {}", parts,
                    mlp->outputs());
    }
    for (int64_t part = 0; part < parts; ++part) {
      forms_.push_back(add<Dense>(fmt::format("form{}", part), builder,
                                  streams_[0].mlp->outputs() / parts,
                                  builder.outputs() * streams_[1].mlp->outputs() / parts, 0));
    }
  }

  at::Tensor forward(Input& input) override {
    const at::Tensor features = vectors_.concat(input, input.numbers());
    at::Tensor logits;
    std::vector<std::vector<at::Tensor>> parts;
    for (const auto& [gate, mlp, logit] : streams_) {
      const at::Tensor output = mlp->forward(input, multiply_add(features, gate.sigmoid().mul(2)));
      logits = logits.defined() ? logits.add(logit->forward(output)) : logit->forward(output);
      parts.push_back(forms_.size() == 1 ? std::vector{output} : output.chunk(forms_.size(), 1));
    }
    for (size_t part = 0; part < forms_.size(); ++part) {
      const at::Tensor left =
          forms_[part]->forward(parts[0][part]).unflatten(1, {logits.size(1), -1});
      logits = logits.add(left.mul(parts[1][part].unsqueeze(1)).sum(2));
    }
    return logits;
  }

 private:
  struct Stream {
    at::Tensor gate;
    std::shared_ptr<Mlp> mlp;
    std::shared_ptr<Dense> logit;
  };

  Embedding vectors_;
  std::array<Stream, 2> streams_;
  std::vector<std::shared_ptr<Dense>> forms_;
};

}  // namespace fitmill
