#pragma once

#include "fitmill/kernels/matmul.h"

namespace fitmill::kernels {

/// `matmul`, to the same bits, at the cost of one operand's nonzero values alone. It returns false
/// and does nothing unless that is quicker, as it is after most ReLUs.
bool matmul_skipping_zeros(In a, In b, Out out, const MatmulOptions& options);

}  // namespace fitmill::kernels
