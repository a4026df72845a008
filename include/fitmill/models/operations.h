#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

/// Fused operations on float matrices, which autograd can differentiate.
namespace fitmill {

enum class Activation : uint8_t { kNone, kRelu };

/// activation(x weight + bias), where `weight` is [inputs, outputs].
at::Tensor dense(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                 Activation activation);

/// Which values are dropped depends on `seed` alone. Take it from `Input::next_noise_seed`.
at::Tensor seeded_dropout(const at::Tensor& x, float rate, uint64_t seed);

/// Each row of `x` is some vectors of `width`, side by side. Gives the dot product of each pair,
/// and then the last vector itself.
at::Tensor pairwise_dots(const at::Tensor& x, int64_t width);

}  // namespace fitmill
