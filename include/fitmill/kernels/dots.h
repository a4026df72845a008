#pragma once

#include "fitmill/kernels/matrix.h"

namespace fitmill::kernels {

/// How many pairs `count` things make.
constexpr size_t pair_count(size_t count) { return count * (count - 1) / 2; }

/// Each row of `vectors` holds vectors of `width` side by side. Writes the dot product of each
/// pair, in the order (1,0), (2,0), (2,1), (3,0) and so on, and then the last vector itself.
void pairwise_dots(In vectors, size_t width, Out out);

void pairwise_dots_backward(In vectors, size_t width, In gradients, Out vector_gradients);

}  // namespace fitmill::kernels
