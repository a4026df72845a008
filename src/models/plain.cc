#include "models/plain.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/pad.h>
#include <ATen/ops/tril_indices.h>

namespace fitmill::plain {

at::Tensor multiply_add(const at::Tensor& a, const at::Tensor& b, const at::Tensor& c) {
  return c.defined() ? c.addcmul(a, b) : a.mul(b);
}

at::Tensor attend_to_pairs(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                           const at::Tensor& query) {
  const at::Tensor vectors = x.unflatten(1, {-1, weight.size(0)});
  const at::Tensor pairs =
      at::tril_indices(vectors.size(1), vectors.size(1), -1, x.options().dtype(at::kLong));
  const at::Tensor products =
      vectors.index_select(1, pairs[0]).mul(vectors.index_select(1, pairs[1]));
  const at::Tensor shares =
      products.matmul(weight).add(bias.flatten()).relu().matmul(query.flatten()).softmax(1);
  return products.mul(shares.unsqueeze(2)).sum(1);
}

at::Tensor convolve_fields(const at::Tensor& x, int64_t fields, int64_t channels,
                           const at::Tensor& weight, const at::Tensor& bias, int64_t keep) {
  const int64_t taps = weight.size(1) / channels;
  const at::Tensor images = x.unflatten(1, {fields, channels, -1}).transpose(1, 2);
  const at::Tensor filters = weight.unflatten(1, {taps, channels, 1}).transpose(1, 2);
  const at::Tensor responses =
      at::conv2d(at::pad(images, {0, 0, (taps - 1) / 2, taps / 2}), filters, bias.flatten()).tanh();
  return std::get<0>(responses.topk(keep, 2)).transpose(1, 2).flatten(1);
}

at::Tensor convolve_images(const at::Tensor& x, ImageShape shape, const at::Tensor& weight,
                           const at::Tensor& bias) {
  const auto [height, width, channels] = shape;
  const at::Tensor images = x.unflatten(1, {height, width, channels}).permute({0, 3, 1, 2});
  const at::Tensor filters = weight.unflatten(1, {3, 3, channels}).permute({0, 3, 1, 2});
  const at::Tensor responses =
      at::conv2d(images, filters, bias.flatten(), /*stride=*/1, /*padding=*/at::IntArrayRef{1})
          .relu();
  return at::max_pool2d(responses, 2, 2, 0, 1, /*ceil_mode=*/true).permute({0, 2, 3, 1}).flatten(1);
}

at::Tensor pair_items(const at::Tensor& items, const at::Tensor& rows,
                      const at::Tensor& candidates) {
  const at::Tensor partners = candidates.index_select(0, rows);
  return at::cat({items, partners, items.mul(partners)}, 1);
}

at::Tensor weigh_items(const at::Tensor& items, const at::Tensor& rows, const at::Tensor& weights,
                       int64_t row_count) {
  return items.new_zeros({row_count, items.size(1)}).index_add(0, rows, items.mul(weights));
}

}  // namespace fitmill::plain
