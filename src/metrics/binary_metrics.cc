#include "fitmill/metrics/binary_metrics.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cmath>

#include "fitmill/base/error.h"
#include "fitmill/base/json.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

double area_under_curve(std::span<const float> negatives, std::span<const float> positives) {
  __uint128_t half_wins = 0;
  size_t below = 0;
  size_t not_above = 0;
  for (const float score : positives) {
    while (below < negatives.size() && negatives[below] < score) ++below;
    while (not_above < negatives.size() && negatives[not_above] <= score) ++not_above;
    half_wins += below + not_above;
  }
  return static_cast<double>(half_wins) / (2.0 * negatives.size() * positives.size());
}

nlohmann::json or_null(std::optional<double> value) {
  return value ? nlohmann::json(*value) : nlohmann::json();
}

std::string or_undefined(std::optional<double> value) {
  return value ? fmt::format("{:.4f}", *value) : "undefined";
}

}  // namespace

void to_json(nlohmann::json& json, const Metrics& metrics) {
  json = {{"rows", metrics.rows},         {"positives", metrics.positives},
          {"auc", or_null(metrics.auc)},  {"log_loss", metrics.log_loss},
          {"accuracy", metrics.accuracy}, {"calibration", or_null(metrics.calibration)}};
}

void from_json(const nlohmann::json& json, Metrics& metrics) {
  metrics.rows = count_in(json.at("rows"));
  metrics.positives = count_in(json.at("positives"));
  json.at("log_loss").get_to(metrics.log_loss);
  json.at("accuracy").get_to(metrics.accuracy);
  if (!json.at("auc").is_null()) metrics.auc = json["auc"].get<double>();
  if (!json.at("calibration").is_null()) metrics.calibration = json["calibration"].get<double>();
}

std::string describe(const Metrics& metrics) {
  return fmt::format("AUC {}  log loss {:.4f}  accuracy {:.4f}  calibration {}",
                     or_undefined(metrics.auc), metrics.log_loss, metrics.accuracy,
                     or_undefined(metrics.calibration));
}

void BinaryMetrics::add(std::span<const float> probabilities, std::span<const float> labels) {
  for (size_t i = 0; i < probabilities.size(); ++i) {
    by_class_[labels[i] != 0 ? 1 : 0].push_back(probabilities[i]);
  }
}

void BinaryMetrics::merge(const BinaryMetrics& other) {
  for (size_t label = 0; label < by_class_.size(); ++label) {
    const auto& theirs = other.by_class_[label];
    by_class_[label].insert(by_class_[label].end(), theirs.begin(), theirs.end());
  }
}

Metrics BinaryMetrics::result() {
  for (auto& scores : by_class_) hwy::VQSort(scores.data(), scores.size(), hwy::SortAscending());
  const auto& [negatives, positives] = by_class_;
  Metrics metrics{.rows = negatives.size() + positives.size(), .positives = positives.size()};
  if (metrics.rows == 0) throw Error("there are no rows to evaluate");

  double probability_sum = 0;
  for (const double probability : negatives) {
    metrics.log_loss -= std::log1p(-probability);
    metrics.accuracy += probability <= 0.5 ? 1 : 0;
    probability_sum += probability;
  }
  for (const double probability : positives) {
    metrics.log_loss -= std::log(probability);
    metrics.accuracy += probability > 0.5 ? 1 : 0;
    probability_sum += probability;
  }
  metrics.log_loss /= metrics.rows;
  metrics.accuracy /= metrics.rows;
  if (!positives.empty()) metrics.calibration = probability_sum / positives.size();
  if (!positives.empty() && !negatives.empty())
    metrics.auc = area_under_curve(negatives, positives);
  return metrics;
}

}  // namespace fitmill
