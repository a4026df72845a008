#include "fitmill/models/embedding.h"

#include <algorithm>

#include "fitmill/base/error.h"
#include "fitmill/models/tensors.h"
#include "models/device_operations.h"
#include "models/record.h"

namespace fitmill {
namespace {

at::Tensor pool(const Input& input, size_t embedding, kernels::Pooling pooling,
                const at::Tensor& more) {
  const kernels::Bags& bags = input.bags();
  const int64_t rows = bags.examples;
  const at::Tensor extra = more.defined() ? with_dense_rows(more) : more;
  if (extra.defined() && extra.size(0) != rows)
    throw Error("concat: expected {} extra rows, got {}", rows, extra.size(0));
  if (DeviceOperations* const device = DeviceOperations::current())
    return device->pool(embedding, pooling, extra);

  const at::Tensor& vectors = input.vectors()[embedding];
  const int64_t width = vectors.size(1) * (pooling == kernels::Pooling::kByField ? bags.fields : 1);
  std::vector inputs{vectors};
  if (extra.defined()) inputs.push_back(extra);
  const at::Tensor result = scratch({rows, width + (extra.defined() ? extra.size(1) : 0)});
  kernels::pool(bags, pooling, in(vectors), out(result));
  if (extra.defined()) {
    const kernels::In from = in(extra);
    const kernels::Out to = out(result);
    for (size_t row = 0; row < from.count; ++row)
      std::copy_n(from[row], from.width, to[row] + width);
  }

  return record(result, inputs, [=](const at::Tensor& gradient) {
    std::vector gradients{zeroed_scratch(vectors.sizes())};
    kernels::pool_backward(bags, pooling, in(gradient), out(gradients[0]));
    if (extra.defined()) gradients.push_back(gradient.narrow(1, width, extra.size(1)));
    return gradients;
  });
}

at::Tensor factorize(const Input& input, size_t embedding, int64_t columns) {
  if (DeviceOperations* const device = DeviceOperations::current())
    return device->factorize(embedding, columns);
  const kernels::Bags& bags = input.bags();
  const at::Tensor& vectors = input.vectors()[embedding];
  const at::Tensor sums = scratch({static_cast<int64_t>(bags.examples), vectors.size(1)});
  const at::Tensor result = scratch({sums.size(0), columns});
  kernels::factorize(bags, in(vectors), out(sums), out(result));
  return record(result, {vectors}, [=](const at::Tensor& gradient) {
    const at::Tensor gradients = zeroed_scratch(vectors.sizes());
    kernels::factorize_backward(bags, in(vectors), in(sums), in(gradient), out(gradients));
    return std::vector{gradients};
  });
}

}  // namespace

at::Tensor Embedding::concat(const Input& input, const at::Tensor& extra) const {
  return pool(input, number_, kernels::Pooling::kByField, extra);
}

at::Tensor Embedding::sum(const Input& input) const {
  return pool(input, number_, kernels::Pooling::kByExample, {});
}

at::Tensor Embedding::by_field(const Input& input) const {
  return concat(input).contiguous().view(
      {input.numbers().size(0), static_cast<int64_t>(input.bags().fields), width_});
}

at::Tensor Embedding::pair_sum(const Input& input) const { return factorize(input, number_, 1); }

at::Tensor Embedding::pair_products(const Input& input) const {
  return factorize(input, number_, width_);
}

}  // namespace fitmill
