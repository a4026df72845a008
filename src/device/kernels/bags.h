#pragma once

#include "device/kernels/portable.h"

// On a device, `vectors` has a row for each entry of the batch, and so has its gradient.
namespace fitmill::device {

/// For each row and field, a bag of entries.
struct Bags {
  int64_t rows = 0;
  int fields = 0;
  /// The entries of a row, or kRagged.
  int row_entries = 0;
  /// A batch's `bag_starts` if it is ragged, and else its layout's `field_starts`.
  const uint32_t* starts = nullptr;
  /// Null if all are 1.
  const float* values = nullptr;

  static constexpr int kRagged = -1;

  /// With `fields` as the field, where the row ends.
  [[nodiscard]] FITMILL_PORTABLE int64_t start(int64_t row, int field) const {
    return row_entries == kRagged ? starts[row * fields + field]
                                  : row * row_entries + starts[field];
  }
  [[nodiscard]] FITMILL_PORTABLE float value(int64_t entry) const {
    return values == nullptr ? 1 : values[entry];
  }
};

/// Sums the scaled vectors of each run of `span` fields, and puts the columns of `extra` last.
struct Pool {
  Bags bags;
  int span;
  int groups;
  Matrix vectors;
  Matrix extra;
  Matrix out;

  [[nodiscard]] Grid grid() const { return {bags.rows, groups * vectors.quads() + extra.quads()}; }
  FITMILL_PORTABLE void operator()(int64_t row, int cell) const {
    const int group = cell / vectors.quads();
    if (group >= groups) {
      const Columns columns = extra.quad(cell - groups * vectors.quads());
      return out.store(row, columns.shifted(groups * vectors.width), extra.load(row, columns));
    }
    const Columns columns = vectors.quad(cell % vectors.quads());
    const int64_t end = bags.start(row, (group + 1) * span);
    Quad sum{};
    for (int64_t entry = bags.start(row, group * span); entry < end; ++entry)
      sum = sum + vectors.load(entry, columns) * bags.value(entry);
    out.store(row, columns.shifted(group * vectors.width), sum);
  }
};

/// Where a backward pass puts the gradient of an embedding's vectors. The first to do so sets it.
struct VectorGradients {
  Matrix matrix;
  bool is_first;

  FITMILL_PORTABLE void put(int64_t entry, Columns columns, Quad term) const {
    matrix.store(entry, columns, is_first ? term : term + matrix.load(entry, columns));
  }
};

struct PoolBackward {
  Bags bags;
  bool is_by_field;
  Matrix gradients;
  VectorGradients out;

  [[nodiscard]] Grid grid() const { return {bags.rows, bags.fields * out.matrix.quads()}; }
  FITMILL_PORTABLE void operator()(int64_t row, int cell) const {
    const int field = cell / out.matrix.quads();
    const Columns columns = out.matrix.quad(cell % out.matrix.quads());
    const Quad gradient =
        gradients.load(row, columns.shifted(is_by_field ? field * out.matrix.width : 0));
    const int64_t end = bags.start(row, field + 1);
    for (int64_t entry = bags.start(row, field); entry < end; ++entry)
      out.put(entry, columns, gradient * bags.value(entry));
  }
};

/// For each row, the sum of its scaled vectors, and that of the products of all their pairs.
struct Factorize {
  Bags bags;
  Matrix vectors;
  Matrix sums;
  Matrix products;

  [[nodiscard]] Grid grid() const { return {bags.rows, vectors.quads()}; }
  FITMILL_PORTABLE void operator()(int64_t row, int quad) const {
    const Columns columns = vectors.quad(quad);
    const int64_t end = bags.start(row, bags.fields);
    Quad sum{};
    Quad pairs{};
    for (int64_t entry = bags.start(row, 0); entry < end; ++entry) {
      const Quad vector = vectors.load(entry, columns) * bags.value(entry);
      pairs = pairs + vector * sum;
      sum = sum + vector;
    }
    sums.store(row, columns, sum);
    products.store(row, columns, pairs);
  }
};

/// `gradients` is that of the products, or has one column for that of their sum.
struct FactorizeBackward {
  Bags bags;
  Matrix vectors;
  Matrix sums;
  Matrix gradients;
  VectorGradients out;

  [[nodiscard]] Grid grid() const { return {bags.rows, bags.fields * vectors.quads()}; }
  FITMILL_PORTABLE void operator()(int64_t row, int cell) const {
    const int field = cell / vectors.quads();
    const Columns columns = vectors.quad(cell % vectors.quads());
    const Quad gradient =
        gradients.width == 1 ? Quad::all(gradients.load(row, 0)) : gradients.load(row, columns);
    const Quad sum = sums.load(row, columns);
    const int64_t end = bags.start(row, field + 1);
    for (int64_t entry = bags.start(row, field); entry < end; ++entry) {
      const float value = bags.value(entry);
      out.put(entry, columns, gradient * value * (sum + vectors.load(entry, columns) * -value));
    }
  }
};

}  // namespace fitmill::device
