#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fitmill/base/task.h"
#include "fitmill/features/batch.h"
#include "fitmill/features/raw_rows.h"

namespace fitmill {

inline constexpr size_t kMostClasses = 1000;

std::string_view name_of(Task task);
/// Nothing for any other name, such as `auto`.
std::optional<Task> task_named(std::string_view name);

/// Letter case, `1.0` or `true` for `1`, a leading plus and a closing full stop make no difference.
bool same_label(std::string_view a, std::string_view b);

/// A label column.
struct Labels {
  std::string column;
  /// For a binary label, the negative and then the positive. None for regression.
  std::vector<std::string> classes;
  Task task = Task::kBinary;

  /// The logits, and the predictions, that a head for it has.
  [[nodiscard]] size_t width() const { return task == Task::kMulticlass ? classes.size() : 1; }

  /// The number of the class that `cell` spells, or its value for regression, if it has one.
  [[nodiscard]] std::optional<float> match(std::string_view cell) const;

  /// The error for a cell that does not match.
  [[nodiscard]] Error mismatch(const Location& where, std::string_view cell) const;
};

/// A multiclass label with these classes, or with 0 to N - 1 for a lone N. Throws unless they are
/// distinct, and few enough.
Labels listed_classes(std::string column, const std::vector<std::string>& classes);

void to_json(nlohmann::json& json, const Labels& labels);
void from_json(const nlohmann::json& json, Labels& labels);

/// Such as "'click': '1' against '0'".
std::string describe(const Labels& labels);

Error missing_label(const Location& where, std::string_view column, std::string_view cell);

/// The columns that say what a model should give for a row, and how much that matters.
struct Targets {
  /// One for each head.
  std::vector<Labels> labels;
  /// Empty if all rows count equally.
  std::string weight_column;

  /// The labels' columns, and then the weight's.
  [[nodiscard]] std::vector<std::string> columns() const;

  /// Sets the labels and weights of `out` from the last columns of `rows`, which are `columns()`.
  /// Throws at a bad one.
  void encode(const RawRows& rows, Batch& out) const;
};

}  // namespace fitmill
