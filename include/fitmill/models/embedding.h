#pragma once

#include "fitmill/models/input.h"

namespace fitmill {

/// A learnt vector for each key, kept in the model's table. A key that training has not met yet
/// reads as zeros. ModelBuilder makes these.
class Embedding {
 public:
  explicit Embedding(size_t number) : number_(number) {}

  /// [rows, fields * width]: each field's summed vectors, and then the columns of `extra`, if any.
  [[nodiscard]] at::Tensor concat(const Input& input, const at::Tensor& extra = {}) const;

  /// [rows, width]: the sum of each row's vectors.
  [[nodiscard]] at::Tensor sum(const Input& input) const;

  /// [rows, 1]: the sum of the dot products of all pairs of each row's vectors.
  [[nodiscard]] at::Tensor pair_sum(const Input& input) const;

 private:
  size_t number_;
};

}  // namespace fitmill
