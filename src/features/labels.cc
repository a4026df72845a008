#include "fitmill/features/labels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "fitmill/features/keys.h"
#include "fitmill/features/numbers.h"

namespace fitmill {
namespace {

constexpr std::array<std::string_view, 3> kTaskNames{"binary", "multiclass", "regression"};

std::string_view essence(std::string_view label) {
  if (label.size() > 1 && label.starts_with('+')) label.remove_prefix(1);
  if (label.size() > 1 && label.ends_with('.')) label.remove_suffix(1);
  return canonical(label);
}

std::optional<float> finite_float(std::string_view cell) {
  const double number = parse<double>(cell).value_or(NAN);
  if (!(std::abs(number) <= std::numeric_limits<float>::max())) return std::nullopt;
  return number;
}

}  // namespace

std::string_view name_of(Task task) { return kTaskNames[static_cast<size_t>(task)]; }

std::optional<Task> task_named(std::string_view name) {
  const auto* const found = std::ranges::find(kTaskNames, name);
  if (found == kTaskNames.end()) return std::nullopt;
  return static_cast<Task>(found - kTaskNames.begin());
}

bool same_label(std::string_view a, std::string_view b) {
  if (equal_ignoring_case(essence(a), essence(b))) return true;
  // NumPy writes 1 as 1.000000000000000000e+00.
  const auto value_of = [](std::string_view label) {
    const auto number = parse<double>(label);
    return number ? number : read_boolean(label);
  };
  const auto number = value_of(a);
  return number && number == value_of(b);
}

std::optional<float> Labels::match(std::string_view cell) const {
  if (task == Task::kRegression) return finite_float(cell);
  auto found = std::ranges::find(classes, cell);
  if (found == classes.end())
    found = std::ranges::find_if(classes, [&](const auto& name) { return same_label(cell, name); });
  if (found == classes.end()) return std::nullopt;
  return found - classes.begin();
}

Error Labels::mismatch(const Location& where, std::string_view cell) const {
  if (cell.empty()) return missing_label(where, column, cell);
  if (task == Task::kRegression) {
    return Error(where, "column {}: expected a number as the label, got {}", quote(column),
                 quote(cell))
        .with_hint("correct the row or remove it");
  }
  if (task == Task::kMulticlass) {
    return Error(where, "column {}: expected one of the classes {}, got {}", quote(column),
                 quote_some(classes), quote(cell))
        .with_hint("correct the row, or train a new model with this class among data.classes");
  }
  return Error(where, "column {}: expected the label {} or {}, got {}", quote(column),
               quote(classes[0]), quote(classes[1]), quote(cell))
      .with_hint(
          "correct the row or remove it; for more than two values, train with --task multiclass or "
          "regression");
}

Error missing_label(const Location& where, std::string_view column, std::string_view cell) {
  return Error(where, "column {}: the label is missing{}", quote(column),
               cell.empty() ? "" : fmt::format(" ({})", quote(cell)))
      .with_hint("give the row a label or remove it{}",
                 cell.empty() ? "" : "; if this is a class, take it out of data.null_values");
}

Labels listed_classes(std::string column, const std::vector<std::string>& classes) {
  const size_t count = classes.size() == 1 ? parse<size_t>(classes[0]).value_or(1) : classes.size();
  if (count < 2 || count > kMostClasses)
    throw Error("data.classes: expected 2 to {} classes, got {}", kMostClasses, count);
  Labels labels{std::move(column), {}, Task::kMulticlass};
  for (size_t i = 0; i < count; ++i) {
    const std::string name = classes.size() == 1 ? std::to_string(i) : classes[i];
    if (labels.match(name)) throw Error("data.classes: {} is listed twice", quote(name));
    labels.classes.push_back(name);
  }
  return labels;
}

void to_json(nlohmann::json& json, const Labels& labels) {
  json = {{"column", labels.column}, {"task", name_of(labels.task)}, {"classes", labels.classes}};
}

void from_json(const nlohmann::json& json, Labels& labels) {
  const auto task = task_named(json.at("task").get<std::string>());
  labels = {json.at("column"), json.at("classes"), task.value_or(Task::kBinary)};
  const size_t count = labels.classes.size();
  const std::array fits{count == 2, count >= 2 && count <= kMostClasses, count == 0};
  if (!task || !fits[static_cast<size_t>(*task)]) throw Error("its classes do not fit its task");
}

std::string describe(const Labels& labels) {
  const auto& [column, classes, task] = labels;
  if (task == Task::kRegression) return quote(column) + ": a number";
  if (task == Task::kMulticlass)
    return fmt::format("{}: {} classes, {}", quote(column), classes.size(), quote_some(classes));
  return fmt::format("{}: {} against {}", quote(column), quote(classes[1]), quote(classes[0]));
}

std::vector<std::string> Targets::columns() const {
  std::vector<std::string> names(labels.size());
  std::ranges::transform(labels, names.begin(), &Labels::column);
  if (!weight_column.empty()) names.push_back(weight_column);
  return names;
}

void Targets::encode(const RawRows& rows, Batch& out) const {
  const auto cells = std::span(rows.columns).last(labels.size() + (weight_column.empty() ? 0 : 1));
  out.labels.resize(rows.count * labels.size());
  for (size_t head = 0; head < labels.size(); ++head) {
    for (size_t row = 0; row < rows.count; ++row) {
      const auto label = labels[head].match(cells[head][row]);
      if (!label) throw labels[head].mismatch(rows.locate(row), cells[head][row]);
      out.labels[row * labels.size() + head] = *label;
    }
  }
  out.weights.resize(weight_column.empty() ? 0 : rows.count);
  for (size_t row = 0; row < out.weights.size(); ++row) {
    const float weight = finite_float(cells.back()[row]).value_or(-1);
    if (weight < 0) {
      throw Error(rows.locate(row), "column {}: expected a weight of 0 or more, got {}",
                  quote(weight_column), quote(cells.back()[row]));
    }
    out.weights[row] = std::abs(weight);  // Never -0.
  }
}

}  // namespace fitmill
