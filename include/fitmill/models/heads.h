#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <vector>

#include "fitmill/features/labels.h"
#include "fitmill/kernels/matrix.h"
#include "fitmill/metrics/outcomes.h"

namespace fitmill {

/// Turns some of a model's logits into a loss and predictions, for one label.
struct Head {
  Task task = Task::kBinary;
  /// One for each logit, and added to it, so that a new model starts at the training rows' rate,
  /// class shares or mean.
  std::vector<float> offsets = {0};
  /// For regression, the label's deviation: a logit, and the loss, are in units of this.
  float scale = 1;
  /// Its factor in the loss.
  float weight = 1;

  /// Its term of the loss, from the metrics of its rows.
  [[nodiscard]] double loss_from(const Metrics& metrics) const;
};

/// The heads of a model, whose logits and predictions lie side by side.
class Heads {
 public:
  /// Fits the offsets to a sample of labelled rows. `weights` has one value for all or one each.
  Heads(std::span<const Labels> labels, const Batch& sample, const std::vector<double>& weights);

  /// Reads what `to_json` gave. Throws unless it suits `labels`.
  Heads(std::span<const Labels> labels, const nlohmann::json& json);

  [[nodiscard]] nlohmann::json to_json() const;

  [[nodiscard]] std::span<const Head> all() const { return heads_; }
  /// Logits in a row, and as many predictions.
  [[nodiscard]] size_t width() const;

  /// The heads to train with where each negative row is kept with a chance of `rate`. The model
  /// then learns the odds of all rows.
  [[nodiscard]] Heads for_negative_rate(double rate) const;

  /// Returns the rows' summed loss times `scale`, which is NaN if a logit is not finite, and
  /// writes its gradients.
  [[nodiscard]] double loss(kernels::In logits, const Batch& batch, float scale,
                            kernels::Out gradients) const;

  /// Probabilities, or for regression the value.
  void predict(kernels::In logits, kernels::Out predictions) const;

  /// One for each head, with no rows.
  [[nodiscard]] std::vector<Outcomes> no_outcomes() const;
  void add_outcomes(std::span<const float> predictions, const Batch& batch,
                    std::span<Outcomes> outcomes) const;

 private:
  std::vector<Head> heads_;
};

/// The error for a model whose arithmetic has broken down, as seen in `what`.
Error not_finite(std::string_view what);

}  // namespace fitmill
