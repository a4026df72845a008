#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "fitmill/features/labels.h"
#include "fitmill/features/numbers.h"

namespace fitmill {

inline constexpr size_t kMostSparseFields = 1000;
inline constexpr size_t kLargestArrayRow = size_t{1} << 22;
inline constexpr size_t kLongestVector = size_t{1} << 16;
/// Over all the lists of the rows that are encoded together.
inline constexpr size_t kMostItemsAtOnce = size_t{1} << 24;

enum class Role : uint8_t { kNumber, kCategory, kList, kVector, kTime, kIgnored };

inline constexpr std::array kFeatureRoles{Role::kNumber, Role::kCategory, Role::kList,
                                          Role::kVector, Role::kTime};

std::string_view name_of(Role role);

enum class Pooling : uint8_t { kMean, kSum, kSqrt };

Pooling pooling_named(std::string_view name);

struct ListEncoding {
  char separator = '|';
  Pooling pooling = Pooling::kMean;
  /// The last so many count, or all if this is 0.
  size_t most_items = 0;
};

/// A missing value, or a missing vector, scales to 0.
struct VectorEncoding {
  char separator = '|';
  /// For each place.
  std::vector<double> means;
  std::vector<double> deviations;
  /// What scaled values are clipped to.
  double limit = kLargestScaled;
};

/// A column that the model reads. It is a category unless one of its members says otherwise.
struct Feature {
  std::string name;
  std::optional<NumberEncoding> number;
  /// In the sample of the training rows, if that is known.
  std::optional<double> missing_rate;
  std::optional<ListEncoding> list;
  std::optional<VectorEncoding> vector;
  bool is_time = false;
  /// Empty unless it shares one with other columns.
  std::string key_space;

  [[nodiscard]] Role role() const;
  /// With a list counted as one.
  [[nodiscard]] size_t key_count() const;
  /// Whether its keys are of values as they stand, which training may never have seen.
  [[nodiscard]] bool has_open_values() const { return !number && !vector && !is_time; }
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
  /// Whether sparse entries say which field they are of, as libffm's do.
  bool names_fields = false;
  /// Whether text must be UTF-8. Models of bundle formats 1 and 2 took its bytes as they came.
  bool is_utf8 = true;

  [[nodiscard]] bool is_table() const { return !is_sparse && shape.empty(); }
  /// `csv` for any table, `libsvm`, `libffm` or `array`.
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
  /// For sparse rows: an entry's field is the one that it names, or its position, and the last
  /// field takes all the rest. 0 if rows are not sparse.
  size_t sparse_fields = 0;
  ArrayEncoding array;
  Targets targets;
  std::vector<std::string> null_values;
  /// The features whose combinations are fields too, after the features' own.
  std::vector<std::vector<std::string>> crosses;

  [[nodiscard]] std::vector<std::string> feature_names() const;
};

void to_json(nlohmann::json& json, const Encoding& encoding);
void from_json(const nlohmann::json& json, Encoding& encoding);

}  // namespace fitmill
