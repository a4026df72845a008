#pragma once

#include <span>

#include "fitmill/kernels/matrix.h"

namespace fitmill::kernels {

/// Copies scattered rows into the matrices `out`, which each take the next run of columns.
/// A null row reads as zeros.
void gather_rows(std::span<const float* const> rows, std::span<const Out> out);

}  // namespace fitmill::kernels
