#pragma once

#include "fitmill/models/operations.h"

/// Operations in LibTorch's own terms. They run on devices, and are the oracles of the CPU's
/// kernels.
namespace fitmill::plain {

at::Tensor multiply_add(const at::Tensor& a, const at::Tensor& b, const at::Tensor& c);

at::Tensor attend_to_pairs(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                           const at::Tensor& query);

at::Tensor convolve_fields(const at::Tensor& x, int64_t fields, int64_t channels,
                           const at::Tensor& weight, const at::Tensor& bias, int64_t keep);

at::Tensor convolve_images(const at::Tensor& x, ImageShape shape, const at::Tensor& weight,
                           const at::Tensor& bias);

/// `items` is [items, width], and `rows` has the row of each. `candidates` is [rows, width].
at::Tensor pair_items(const at::Tensor& items, const at::Tensor& rows,
                      const at::Tensor& candidates);

at::Tensor weigh_items(const at::Tensor& items, const at::Tensor& rows, const at::Tensor& weights,
                       int64_t row_count);

}  // namespace fitmill::plain
