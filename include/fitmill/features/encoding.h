#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "fitmill/features/labels.h"
#include "fitmill/features/numbers.h"

namespace fitmill {

inline constexpr size_t kMostSparseFields = 1000;

/// A column that the model reads: a number if it has a NumberEncoding, or else a category.
struct Feature {
  std::string name;
  std::optional<NumberEncoding> number;
};

/// How a data file looks. A later file with no header is read as the training files were.
struct Schema {
  /// In the file's order.
  std::vector<std::string> columns;
  bool has_header = false;
  /// Whether rows are lists of (id, value), beside the columns.
  bool is_sparse = false;
};

/// All that was fitted to the training data, and that scoring needs in order to read rows alike.
struct Encoding {
  Schema schema;
  /// Ordered by name. None if rows are sparse.
  std::vector<Feature> features;
  /// For sparse rows: an entry's field is its position, and the last field takes all the rest.
  /// 0 if rows are not sparse.
  size_t sparse_fields = 0;
  Labels labels;
  std::vector<std::string> null_values;

  [[nodiscard]] std::vector<std::string> feature_names() const;
};

void to_json(nlohmann::json& json, const Encoding& encoding);
void from_json(const nlohmann::json& json, Encoding& encoding);

}  // namespace fitmill
