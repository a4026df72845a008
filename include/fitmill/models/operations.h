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

/// a * b + c. `b` may have a single row, and `c` may be left out.
at::Tensor multiply_add(const at::Tensor& a, const at::Tensor& b, const at::Tensor& c = {});

/// Each row of `x` is some vectors, side by side. Gives the sum of the products of all pairs, each
/// weighted by the softmax of relu(product weight + bias) . query.
at::Tensor attend_to_pairs(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                           const at::Tensor& query);

/// Each row of `x` is [fields, channels, width], and `weight` is [filters, taps * channels].
/// Convolves along the fields, applies tanh, and keeps the largest: [keep, filters, width].
at::Tensor convolve_fields(const at::Tensor& x, int64_t fields, int64_t channels,
                           const at::Tensor& weight, const at::Tensor& bias, int64_t keep);

struct ImageShape {
  int64_t height;
  int64_t width;
  int64_t channels;

  [[nodiscard]] int64_t size() const { return height * width * channels; }
  /// What `convolve_images` makes of it.
  [[nodiscard]] ImageShape pooled(int64_t filters) const {
    return {(height + 1) / 2, (width + 1) / 2, filters};
  }
};

/// Each row of `x` is an image, and `weight` is [filters, 3 * 3 * channels]. Convolves with a
/// border of zeros, applies ReLU, and keeps the largest of each 2 by 2 pixels.
at::Tensor convolve_images(const at::Tensor& x, ImageShape shape, const at::Tensor& weight,
                           const at::Tensor& bias);

}  // namespace fitmill
