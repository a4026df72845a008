#pragma once
#include <map>

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fitmill {

/// Figures by name, such as `auc`. With several heads, a name is like `click/auc`.
struct Metrics {
  uint64_t rows = 0;
  /// NaN where a figure is undefined, as AUC is on rows of one class.
  std::vector<std::pair<std::string, double>> values;
  /// For validation: by category, the share of the rows whose value training had not met.
  std::map<std::string, double> unseen;

  [[nodiscard]] std::optional<double> find(std::string_view name) const;

  /// Throws, listing the names, if there is none such.
  double operator[](std::string_view name) const;
};

/// An undefined figure is null.
void to_json(nlohmann::json& json, const Metrics& metrics);
void from_json(const nlohmann::json& json, Metrics& metrics);

/// `auc` of `click/auc`.
std::string_view base_name(std::string_view metric);

/// How a figure is called among people, as `click log loss`.
std::string title_of(std::string_view metric);

/// A figure to about four digits, or `undefined`.
std::string format_figure(double value);

/// A number that is lower the better the figure is. Throws for a figure that is only a count.
double badness(std::string_view metric, double value);

/// How many figures to show: those that fit a line of progress, the main ones, or all.
enum class Detail : uint8_t { kBrief, kMain, kFull };

bool is_shown(std::string_view metric, Detail detail);

/// One line, for people.
std::string describe(const Metrics& metrics, Detail detail = Detail::kMain);

}  // namespace fitmill
