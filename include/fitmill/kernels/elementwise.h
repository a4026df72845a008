#pragma once

#include <cstdint>
#include <span>

#include "fitmill/kernels/matrix.h"

namespace fitmill::kernels {

/// out = gradients where `activations` is positive, and 0 elsewhere. Also sums out's columns.
void relu_backward(In gradients, In activations, Out out, float* sums);

void sum_columns(In in, float* sums);

/// Zeroes a share `rate` of the values and scales up the rest. Which ones depends on `seed` and
/// their place alone, so the same call is also the backward pass.
void dropout(In in, float rate, uint64_t seed, Out out);

/// Fills `out` with numbers in [-bound, bound) that depend on `seed` and their place alone.
void fill_uniform(uint64_t seed, float bound, std::span<float> out);

/// Sums `terms`, each as long as `out`, along a fixed binary tree over their numbers: the lower
/// power of two, then the rest. Every sum over shards has this order.
void sum_tree(std::span<const float* const> terms, std::span<float> out);

/// Returns the weighted sum of the log loss of `logits`, and writes its gradients.
double logistic_loss(std::span<const float> logits, const float* labels, const float* weights,
                     float* gradients);

/// Turns finite logits into probabilities that sum to 1, in place. These stay above 0.
void softmax(std::span<float> logits);

/// out = a * b + c. A matrix with a stride of 0 repeats one row, and a `c` with no data is zeros.
void multiply_add(In a, In b, In c, Out out);

/// Writes the sum of each column of a * b.
void sum_products(In a, In b, float* sums);

/// Turns logits into probabilities, in place. These stay short of 0 and 1, and NaN stays NaN.
void sigmoid(std::span<float> logits);

bool all_finite(std::span<const float> values);

}  // namespace fitmill::kernels
