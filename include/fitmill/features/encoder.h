#pragma once

#include <vector>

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

  /// Where a feature's first key is among a row's.
  [[nodiscard]] size_t first_key_of(size_t feature) const { return columns_[feature].first_key; }

  /// The first columns of `rows` are the features, in the encoding's order. Leaves `out` without
  /// labels. Throws at a cell that should be a number and is not. A column with a stride of 0 is
  /// one cell that all rows share, and is encoded once.
  void encode(const RawRows& rows, Batch& out) const;

 private:
  /// A feature, and where its keys and number go in a row.
  struct Column {
    KeySpace space;
    size_t first_key = 0;
    size_t number = 0;
    /// The results for small whole numbers, which most counts are, and lastly for an empty cell.
    std::vector<float> small_scaled;
    std::vector<Key> small_tokens;
  };

  void encode_numbers(size_t feature, const NumberEncoding& number, const RawRows& rows,
                      size_t count, Batch& out) const;
  void encode_sparse(const RawRows& rows, Batch& out) const;
  void encode_arrays(const RawRows& rows, Batch& out) const;

  Encoding encoding_;
  Layout layout_;
  std::vector<Column> columns_;
  /// For each place in an array, what is taken from a value and what it is then multiplied by.
  std::vector<float> shifts_;
  std::vector<float> factors_;
};

}  // namespace fitmill
