#pragma once

#include "fitmill/models/input.h"

namespace fitmill {

/// A learnt vector for each key, kept in the model's table. A key that training has not met yet
/// reads as zeros. ModelBuilder makes these.
class Embedding {
 public:
  Embedding(size_t number, int64_t width) : number_(number), width_(width) {}

  [[nodiscard]] int64_t width() const { return width_; }

  /// [rows, fields * width]: each field's summed vectors, and then the columns of `extra`, if any.
  [[nodiscard]] at::Tensor concat(const Input& input, const at::Tensor& extra = {}) const;

  /// [rows, fields, width]: the same vectors.
  [[nodiscard]] at::Tensor by_field(const Input& input) const;

  /// [rows, width]: the sum of each row's vectors.
  [[nodiscard]] at::Tensor sum(const Input& input) const;

  /// [rows, 1]: the sum of the dot products of all pairs of each row's vectors.
  [[nodiscard]] at::Tensor pair_sum(const Input& input) const;

  /// [rows, width]: the sum of the elementwise products of those pairs.
  [[nodiscard]] at::Tensor pair_products(const Input& input) const;

  /// [items, 3 * width]: for each item of the field `list` in each row, its vector, the vector of
  /// that row's category `candidate`, and their product.
  [[nodiscard]] at::Tensor pair_items(const Input& input, size_t list, size_t candidate) const;

  /// [rows, width]: the sum of the vectors of those items, each times its row of `weights`.
  [[nodiscard]] at::Tensor weigh_items(const Input& input, size_t list,
                                       const at::Tensor& weights) const;

 private:
  size_t number_;
  int64_t width_;
};

}  // namespace fitmill
