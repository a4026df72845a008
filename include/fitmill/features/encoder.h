#pragma once

#include <vector>

#include "fitmill/base/range.h"
#include "fitmill/features/batch.h"
#include "fitmill/features/encoding.h"
#include "fitmill/features/raw_rows.h"

namespace fitmill {

/// Turns raw rows into keys and numbers, for training and scoring alike. Thread-safe.
class Encoder {
 public:
  explicit Encoder(Encoding encoding);

  [[nodiscard]] const Encoding& encoding() const { return encoding_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }

  /// The field of a feature that has keys.
  [[nodiscard]] size_t field_of(size_t feature) const { return columns_[feature].field; }

  /// In a table's row, with each list counted as one.
  [[nodiscard]] size_t keys_per_row() const { return field_starts_.back(); }

  /// Whether a number, such as -999, marks a missing one.
  [[nodiscard]] bool has_numeric_nulls() const { return has_numeric_nulls_; }

  /// The first columns of `rows` are the features, in the encoding's order. Leaves `out` without
  /// labels. Throws at a cell that does not suit its feature. A column with a stride of 0 is one
  /// cell that all rows share, and is encoded once.
  void encode(const RawRows& rows, Batch& out) const;

 private:
  /// A feature, and where its keys and numbers go in a row.
  struct Column {
    KeySpace space;
    size_t field = 0;
    Range keys;
    Range numbers;
    /// The results for small whole numbers, which most counts are, and lastly for an empty cell.
    std::vector<float> small_scaled;
    std::vector<Key> small_tokens;
  };

  struct Cross {
    KeySpace space;
    /// Places in a row: of the keys that it combines, and of its own.
    std::vector<size_t> parts;
    size_t place = 0;
  };

  void lay_out_table();
  void lay_out_crosses();
  void lay_out_sequences();
  void add_field(const std::string& name, size_t keys);
  void tabulate_small_numbers(const NumberEncoding& number, Column& column) const;

  // Each of these does a feature's first `count` rows.
  void encode_numbers(size_t feature, const NumberEncoding& number, const RawRows& rows,
                      size_t count, Batch& out) const;
  void encode_times(size_t feature, const RawRows& rows, size_t count, Batch& out) const;
  void encode_vectors(size_t feature, const VectorEncoding& vector, const RawRows& rows,
                      size_t count, Batch& out) const;

  void encode_crosses(Batch& out) const;
  /// Makes the rows ragged, with each list's items in place of the one key that stood for it.
  void encode_lists(const RawRows& rows, Batch& out) const;
  void encode_sparse(const RawRows& rows, Batch& out) const;
  void encode_arrays(const RawRows& rows, Batch& out) const;

  Encoding encoding_;
  Layout layout_;
  std::vector<uint32_t> field_starts_ = {0};
  std::vector<Column> columns_;
  std::vector<Cross> crosses_;
  bool has_numeric_nulls_ = false;
  /// For each place in an array, what is taken from a value and what it is then multiplied by.
  std::vector<float> shifts_;
  std::vector<float> factors_;
};

}  // namespace fitmill
