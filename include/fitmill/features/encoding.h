#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "fitmill/features/labels.h"
#include "fitmill/features/numbers.h"

namespace fitmill {

inline constexpr size_t kMostSparseFields = 1000;
inline constexpr size_t kLargestArrayRow = size_t{1} << 22;

/// A column that the model reads: a number if it has a NumberEncoding, or else a category.
struct Feature {
  std::string name;
  std::optional<NumberEncoding> number;
  /// In the sample of the training rows, if that is known.
  std::optional<double> missing_rate;
};

/// How a data file looks. A later file with no header is read as the training files were.
struct Schema {
  /// In the file's order.
  std::vector<std::string> columns;
  bool has_header = false;
  /// Whether rows are lists of (id, value), beside the columns.
  bool is_sparse = false;
  /// The dimensions of a row, if rows are arrays beside the columns.
  std::vector<int64_t> shape;

  [[nodiscard]] bool is_table() const { return !is_sparse && shape.empty(); }
  /// `csv`, `libsvm` or `array`.
  [[nodiscard]] std::string_view format() const;
};

/// How rows that are arrays are scaled. A missing value, NaN, scales to 0.
struct ArrayEncoding {
  /// As the model sees a row. Empty if rows are not arrays.
  std::vector<int64_t> shape;
  /// Each has one value for all of a row, or one for each place in it.
  std::vector<float> means = {0};
  std::vector<float> deviations = {1};
};

/// How many values an array of this shape holds. Throws past `kLargestArrayRow`.
size_t size_of(std::span<const int64_t> shape);

/// All that was fitted to the training data, and that scoring needs in order to read rows alike.
struct Encoding {
  Schema schema;
  /// Ordered by name. None unless rows are a table's.
  std::vector<Feature> features;
  /// For sparse rows: an entry's field is its position, and the last field takes all the rest.
  /// 0 if rows are not sparse.
  size_t sparse_fields = 0;
  ArrayEncoding array;
  Targets targets;
  std::vector<std::string> null_values;

  [[nodiscard]] std::vector<std::string> feature_names() const;
};

void to_json(nlohmann::json& json, const Encoding& encoding);
void from_json(const nlohmann::json& json, Encoding& encoding);

}  // namespace fitmill
