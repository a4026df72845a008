#pragma once

#include "fitmill/kernels/matrix.h"

namespace fitmill::kernels {

struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  /// One value for each column of the result, or null.
  const float* bias = nullptr;
  bool relu = false;
  /// Adds to what `out` holds, in place of a bias.
  bool accumulate = false;
};

/// out = relu(a b + bias). Where `b` is finite, a row of the result depends on that row of `a`
/// alone, to the bit.
void matmul(In a, In b, Out out, const MatmulOptions& options = {});

/// Does `rounds` rounds of multiply-adds in registers, and returns how many operations that was.
/// Timing it gives the CPU's fp32 limit.
double saturate_multipliers(size_t rounds);

}  // namespace fitmill::kernels
