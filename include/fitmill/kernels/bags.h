#pragma once

#include <cstdint>

#include "fitmill/kernels/matrix.h"

namespace fitmill::kernels {

/// For each example and field, a bag of entries. An entry picks a vector and scales it.
struct Bags {
  size_t examples = 0;
  size_t fields = 0;
  /// Where each bag's entries start, example by example, and then where the last one ends.
  const uint32_t* starts = nullptr;
  /// For each entry, its row in `vectors`.
  const uint32_t* slots = nullptr;
  /// For each entry, its scale. Null if all are 1.
  const float* values = nullptr;
};

enum class Pooling : uint8_t {
  /// One sum for each field, side by side.
  kByField,
  /// One sum over all fields.
  kByExample,
};

/// Sums the scaled vectors of each bag. `out` has a row for each example.
void pool(const Bags& bags, Pooling pooling, In vectors, Out out);

/// Adds the gradient of `pool` to `vector_gradients`.
void pool_backward(const Bags& bags, Pooling pooling, In gradients, Out vector_gradients);

/// The factorization machine's term: for each example, the sum of the products of all pairs of its
/// scaled vectors. `out` is as wide as a vector, or has one column for the sum of all its places.
/// Leaves each example's summed vector in `sums`, for the backward pass.
void factorize(const Bags& bags, In vectors, Out sums, Out out);

/// Adds the gradient of `factorize` to `vector_gradients`.
void factorize_backward(const Bags& bags, In vectors, In sums, In gradients, Out vector_gradients);

}  // namespace fitmill::kernels
