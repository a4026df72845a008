#include "fitmill/metrics/metrics.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "fitmill/base/json.h"

namespace fitmill {
namespace {

enum class Best : uint8_t { kLow, kHigh, kOne, kNone };

struct Kind {
  std::string_view name;
  std::string_view title;
  Best best;
  Detail detail;
};

constexpr std::array kKinds{
    Kind{"auc", "AUC", Best::kHigh, Detail::kBrief},
    Kind{"log_loss", "log loss", Best::kLow, Detail::kBrief},
    Kind{"accuracy", "accuracy", Best::kHigh, Detail::kBrief},
    Kind{"calibration", "calibration", Best::kOne, Detail::kMain},
    Kind{"grouped_auc", "grouped AUC", Best::kHigh, Detail::kBrief},
    Kind{"rmse", "RMSE", Best::kLow, Detail::kBrief},
    Kind{"mae", "MAE", Best::kLow, Detail::kMain},
    Kind{"normalized_entropy", "normalised entropy", Best::kLow, Detail::kFull},
    Kind{"pr_auc", "PR-AUC", Best::kHigh, Detail::kFull},
    Kind{"precision", "precision", Best::kHigh, Detail::kFull},
    Kind{"recall", "recall", Best::kHigh, Detail::kFull},
    Kind{"f1", "F1", Best::kHigh, Detail::kFull},
    Kind{"positives", "positives", Best::kNone, Detail::kFull},
    Kind{"loss", "loss", Best::kLow, Detail::kFull},
};

const Kind& kind_of(std::string_view metric) {
  const auto* const kind = std::ranges::find(kKinds, base_name(metric), &Kind::name);
  if (kind == kKinds.end()) {
    throw Error("there is no metric {}", quote(metric))
        .with_hint("there are {}", fmt::join(kKinds | std::views::transform(&Kind::name), ", "));
  }
  return *kind;
}

std::string_view head_of(std::string_view metric) {
  return metric.substr(0, metric.size() - base_name(metric).size());
}

}  // namespace

std::optional<double> Metrics::find(std::string_view name) const {
  for (const auto& [own, value] : values) {
    if (own == name) return value;
  }
  return std::nullopt;
}

double Metrics::operator[](std::string_view name) const {
  if (const auto value = find(name)) return *value;
  throw Error("this model has no metric {}", quote(name))
      .with_hint("it has {}", printable(fmt::to_string(fmt::join(std::views::keys(values), ", "))));
}

void to_json(nlohmann::json& json, const Metrics& metrics) {
  json = {{"rows", metrics.rows}};
  if (!metrics.unseen.empty()) json["unseen"] = metrics.unseen;
  for (const auto& [name, value] : metrics.values) {
    if (kind_of(name).best == Best::kNone) {
      json[name] = std::llround(value);
    } else {
      json[name] = std::isnan(value) ? nlohmann::json() : nlohmann::json(value);
    }
  }
}

void from_json(const nlohmann::json& json, Metrics& metrics) {
  metrics = {count_in(json.at("rows"))};
  for (const auto& [name, value] : json.items()) {
    if (name == "unseen") {
      value.get_to(metrics.unseen);
    } else if (name != "rows") {
      metrics.values.emplace_back(name, value.is_null() ? NAN : value.get<double>());
    }
  }
  std::ranges::sort(metrics.values, {}, [](const auto& entry) {
    return std::pair(head_of(entry.first), &kind_of(entry.first));
  });
}

std::string_view base_name(std::string_view metric) { return metric.substr(metric.rfind('/') + 1); }

std::string title_of(std::string_view metric) {
  std::string head = printable(head_of(metric));
  if (!head.empty()) head.back() = ' ';
  return head.append(kind_of(metric).title);
}

std::string format_figure(double value) {
  if (std::isnan(value)) return "undefined";
  if (std::abs(value) >= 1000) return fmt::format("{:.0f}", value);
  return value != 0 && std::abs(value) < 0.001 ? fmt::format("{:.3e}", value)
                                               : fmt::format("{:.4f}", value);
}

double badness(std::string_view metric, double value) {
  const Best best = kind_of(metric).best;
  if (best == Best::kNone) throw Error("{} does not say how good a model is", quote(metric));
  if (best == Best::kOne) return std::abs(value - 1);
  return best == Best::kLow ? value : -value;
}

bool is_shown(std::string_view metric, Detail detail) {
  return kind_of(metric).best != Best::kNone && kind_of(metric).detail <= detail;
}

std::string describe(const Metrics& metrics, Detail detail) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : metrics.values) {
    if (is_shown(name, detail)) parts.push_back(title_of(name) + " " + format_figure(value));
  }
  return fmt::to_string(fmt::join(parts, "  "));
}

}  // namespace fitmill
