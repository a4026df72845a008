#include "fitmill/models/embedding.h"

#include <algorithm>

#include "fitmill/base/error.h"
#include "fitmill/models/tensors.h"
#include "models/record.h"

namespace fitmill {
namespace {

at::Tensor pool(const kernels::Bags& bags, kernels::Pooling pooling, const at::Tensor& vectors,
                const at::Tensor& extra) {
  const int64_t rows = bags.examples;
  const int64_t width = vectors.size(1) * (pooling == kernels::Pooling::kByField ? bags.fields : 1);
  std::vector inputs{vectors};
  if (extra.defined()) inputs.push_back(with_dense_rows(extra));
  const at::Tensor result = scratch({rows, width + (extra.defined() ? extra.size(1) : 0)});
  kernels::pool(bags, pooling, in(vectors), out(result));
  if (extra.defined()) {
    if (extra.size(0) != rows)
      throw Error("concat: expected {} extra rows, got {}", rows, extra.size(0));
    const kernels::In from = in(inputs[1]);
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

at::Tensor factorize(const kernels::Bags& bags, const at::Tensor& vectors, int64_t columns) {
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
  return pool(input.bags(), kernels::Pooling::kByField, input.vectors()[number_], extra);
}

at::Tensor Embedding::sum(const Input& input) const {
  return pool(input.bags(), kernels::Pooling::kByExample, input.vectors()[number_], {});
}

at::Tensor Embedding::by_field(const Input& input) const {
  return concat(input).view(
      {input.numbers().size(0), static_cast<int64_t>(input.bags().fields), width_});
}

at::Tensor Embedding::pair_sum(const Input& input) const {
  return factorize(input.bags(), input.vectors()[number_], 1);
}

at::Tensor Embedding::pair_products(const Input& input) const {
  return factorize(input.bags(), input.vectors()[number_], width_);
}

}  // namespace fitmill
