#pragma once

#include "fitmill/bundle/predictor.h"
#include "fitmill/data/accounts.h"
#include "fitmill/estimator/config.h"

namespace fitmill {

/// The rows that have one value in a column.
struct Slice {
  std::string column;
  std::string value;
  Metrics metrics;
};

/// The metrics of all rows, and what else was asked for.
struct Evaluation : Metrics {
  /// For each of `eval.slices`, its values, from the most common.
  std::vector<Slice> slices;
  /// For each head.
  std::vector<Curves> curves;
  /// What became of each file's rows.
  std::vector<FileAccount> files;

  [[nodiscard]] std::vector<std::span<const Slice>> slices_by_column() const;
};

void to_json(nlohmann::json& json, const Evaluation& evaluation);
std::string describe(const Evaluation& evaluation);

/// A figure of a model beside a baseline's on the same rows.
struct Check {
  std::string metric;
  double value;
  double baseline;
  /// By how much it is worse, and may be: in its own units, or for a loss as a share.
  double excess;
  double limit;

  [[nodiscard]] bool fails() const { return excess > limit; }
};

/// Checks AUC, log loss, calibration and RMSE. Both have the same heads.
std::vector<Check> compare(const Metrics& metrics, const Metrics& baseline,
                           const EvalOptions& limits);

void to_json(nlohmann::json& json, const Check& check);

/// Tables for people: a header, and a row for each check, or for each slice of one column.
std::vector<std::vector<std::string>> tabulate(std::span<const Check> checks);
std::vector<std::vector<std::string>> tabulate(std::span<const Slice> slices, Detail detail);

/// One HTML page that needs no other file: the metrics and checks, the model's learning curve, the
/// evaluation's curves and its slices.
std::string render_report(std::string_view title, const Predictor& model,
                          const Evaluation& evaluation, std::span<const Check> checks = {});

}  // namespace fitmill
