#pragma once
#include <string>

#include <cstdint>
#include <span>
#include <vector>

#include "fitmill/base/memory.h"
#include "fitmill/features/keys.h"

namespace fitmill {

/// What each encoded row holds: a bag of keys for each field, and some numbers.
struct Layout {
  size_t fields = 0;
  size_t numbers = 0;
  /// Where each field's keys start in a row, and then where they end. Empty if rows are ragged.
  std::vector<uint32_t> field_starts;

  /// The dimensions of a row's numbers, such as an image's height and width.
  std::vector<int64_t> shape;
  /// For a table, the columns that the fields and the numbers come from.
  std::vector<std::string> field_names;
  std::vector<std::string> number_names;

  /// A list, and a category that shares its key space.
  struct Sequence {
    size_t history = 0;
    size_t candidate = 0;
  };
  /// By their fields.
  std::vector<Sequence> sequences;

  [[nodiscard]] bool is_ragged() const { return field_starts.empty(); }
};

/// Encoded rows. Every array goes row by row.
struct Batch {
  size_t rows = 0;
  Buffer<Key> keys;
  /// If rows are ragged: where each bag starts in `keys`, and then where the last ends.
  Buffer<uint32_t> bag_starts;
  /// If rows are ragged: the scale of each key.
  Buffer<float> values;
  Buffer<float> numbers;
  /// For each head, a class's number or a value. Empty if the rows have no labels.
  Buffer<float> labels;
  /// Empty if all rows count equally.
  Buffer<float> weights;
};

/// Where a bag starts in a batch's keys.
inline size_t start_of_bag(const Layout& layout, const Batch& batch, size_t row, size_t field) {
  return layout.is_ragged() ? batch.bag_starts[row * layout.fields + field]
                            : row * layout.field_starts.back() + layout.field_starts[field];
}

struct RowRef {
  const Batch* batch;
  size_t row;
};

/// Makes `out` of these rows, in this order.
void gather(const Layout& layout, std::span<const RowRef> rows, Batch& out);

}  // namespace fitmill
