#pragma once
#include <numbers>

#include "fitmill/base/error.h"
#include "models/built_in/linear.h"

namespace fitmill {

/// Convolutional click prediction model (Liu et al., 2015): the linear model, plus an MLP over
/// rounds of convolution along the fields, each of which keeps fewer of its largest values.
class Ccpm : public Model {
 public:
  explicit Ccpm(ModelBuilder& builder)
      : vectors_(builder.embedding()), linear_(add<Linear>("linear", builder)) {
    const ModelOptions& options = builder.options();
    const auto filters = options.filters.empty() ? std::vector<int64_t>{4, 4} : options.filters;
    check_one_or_each("model.filter_widths", options.filter_widths.size(), filters.size(),
                      "convolutions");
    if (builder.fields() == 0)
      throw Error("ccpm needs fields, and this data has none").with_hint("try --model mlp");
    int64_t fields = builder.fields();
    int64_t channels = 1;
    for (size_t i = 0; i < filters.size(); ++i) {
      const double share = 1 - std::pow((i + 1.0) / filters.size(), filters.size() - i - 1);
      const auto wanted =
          i + 1 == filters.size() ? 3 : static_cast<int64_t>(share * builder.fields());
      const int64_t taps = one_or_each(options.filter_widths, i, int64_t{5}) * channels;
      rounds_.push_back({fields, channels, std::clamp<int64_t>(wanted, 1, fields),
                         add<Filters>(fmt::format("convolution{}", i), builder, filters[i], taps,
                                      std::numbers::sqrt3)});
      fields = rounds_.back().keep;
      channels = filters[i];
    }
    deep_ = add<Mlp>("deep", builder, fields * channels * vectors_.width());
    logit_ = add<Dense>("logit", builder, deep_->outputs(), builder.outputs());
  }

  at::Tensor forward(Input& input) override {
    at::Tensor x = vectors_.concat(input);
    for (const auto& [fields, channels, keep, filters] : rounds_)
      x = convolve_fields(x, fields, channels, filters->weight, filters->bias, keep);
    const at::Tensor linear = linear_->forward(input);
    return linear.add(logit_->forward(deep_->forward(input, x)));
  }

 private:
  struct Round {
    int64_t fields;
    int64_t channels;
    int64_t keep;
    std::shared_ptr<Filters> filters;
  };

  Embedding vectors_;
  std::shared_ptr<Linear> linear_;
  std::vector<Round> rounds_;
  std::shared_ptr<Mlp> deep_;
  std::shared_ptr<Dense> logit_;
};

}  // namespace fitmill
