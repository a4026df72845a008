#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "fitmill/base/thread_pool.h"
#include "fitmill/features/encoding.h"
#include "fitmill/features/raw_rows.h"

namespace fitmill {

class Settings;

struct FeatureOptions {
  std::vector<std::string> columns;
  std::vector<std::string> number;
  std::vector<std::string> category;
  std::vector<std::string> list;
  std::vector<std::string> vector;
  std::vector<std::string> time;
  std::vector<std::string> ignore;
  std::vector<std::string> crosses;
  std::vector<std::string> shared;
  std::string separator = "|";
  std::string pooling = "mean";
  int64_t max_items = 0;
  std::string scaling = "log_standard";
  std::vector<int64_t> bins = {8, 64};
  bool exact_values = true;
  std::string sparse_fields = "auto";
  std::vector<int64_t> shape;

  void declare(Settings& settings);

  /// The names and patterns that are given a role.
  [[nodiscard]] const std::vector<std::string>& with_role(Role role) const;
  std::vector<std::string>& with_role(Role role);
  [[nodiscard]] char separator_character() const;
};

/// Those of `names` that `options` does not leave out. Throws if it names a column that is not
/// there.
std::vector<std::string> columns_in_use(const FeatureOptions& options,
                                        std::span<const std::string> names);

/// True of all of those, for a reader that has yet to learn the other names.
bool may_be_used(const FeatureOptions& options, const std::string& name);

/// Rows drawn from all over the training data.
struct Sample {
  Schema schema;
  /// The names of the first columns of `rows`: those that may become features.
  std::vector<std::string> names;
  RawRows rows;
  /// 0 or 1: the first label, cut in two if it is not binary. Empty if no label was named.
  std::vector<float> labels;
  /// How many rows the sample stands for.
  uint64_t population = 0;
  std::vector<std::string> null_values;
  /// The other columns, which the settings leave out.
  std::vector<std::string> left_out;
  /// For each of `names`, or for none: whether the files themselves type it as a list.
  std::vector<bool> lists;
  /// Long cells are abridged, but for those of every so many rows.
  size_t whole_stride = 1;

  [[nodiscard]] bool is_list(size_t column) const { return !lists.empty() && lists[column]; }
};

/// The share of positive labels among the rows that have a value in a column.
struct LabelRates {
  double overall = 0;
  /// Among its common values, or for a number among its eighths by size.
  double lowest = 1;
  double highest = 0;
};

/// What became of a column, and why. The figures are the sample's.
struct ColumnReport {
  std::string name;
  Role role = Role::kIgnored;
  /// Empty where the role is plain from the values.
  std::string reason;
  double missing_share = 0;
  uint64_t distinct = 0;
  /// Whether the column alone nearly gives the label away.
  bool leaks = false;
  std::optional<LabelRates> label_rates;
  /// If not, there are no figures.
  bool is_read = true;
};

struct FittedFeatures {
  /// All but its targets.
  Encoding encoding;
  /// In the sample's order.
  std::vector<ColumnReport> columns;
};

/// Infers each column's role, unless `options` gives it, and fits the numbers' encodings.
/// Throws if `options` names a column that the sample lacks.
FittedFeatures fit_features(const Sample& sample, const FeatureOptions& options, ThreadPool& pool);

/// A table of `columns`, for people.
std::string describe(std::span<const ColumnReport> columns);

}  // namespace fitmill
