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
  std::vector<std::string> ignore;
  std::string scaling = "log_standard";
  std::vector<int64_t> bins = {8, 64};
  bool exact_values = true;
  std::string sparse_fields = "auto";
  std::vector<int64_t> shape;

  void declare(Settings& settings);
};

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
};

enum class Role : uint8_t { kNumber, kCategory, kIgnored };

std::string_view name_of(Role role);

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
