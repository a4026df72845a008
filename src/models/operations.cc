#include "fitmill/models/operations.h"

#include <array>

#include "fitmill/base/error.h"
#include "fitmill/kernels/attention.h"
#include "fitmill/kernels/dots.h"
#include "fitmill/kernels/elementwise.h"
#include "fitmill/kernels/matmul.h"
#include "fitmill/models/tensors.h"
#include "models/device_operations.h"
#include "models/plain.h"
#include "models/record.h"

namespace fitmill {
namespace {

struct DenseBackward {
  Kept inputs;
  Kept weights;
  Kept outputs;
  bool relu;

  std::vector<at::Tensor> operator()(const at::Tensor& gradient) const {
    const at::Tensor of_bias = scratch({gradient.size(1)});
    const at::Tensor passed = relu ? scratch(gradient.sizes()) : gradient;
    if (relu) {
      kernels::relu_backward(in(gradient), in(*outputs), out(passed), floats_of(of_bias).data());
    } else {
      kernels::sum_columns(in(gradient), floats_of(of_bias).data());
    }
    const at::Tensor of_weights = scratch((*weights).sizes());
    kernels::matmul(in(*inputs), in(passed), out(of_weights), {.transpose_a = true});
    if (!(*inputs).requires_grad()) return {at::Tensor(), of_weights, of_bias};

    const at::Tensor of_inputs = scratch((*inputs).sizes());
    kernels::matmul(in(passed), in(*weights), out(of_inputs), {.transpose_b = true});
    return {of_inputs, of_weights, of_bias};
  }
};

}  // namespace

at::Tensor dense(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                 Activation activation) {
  const std::array operands{with_dense_rows(x), with_dense_rows(weight), bias.contiguous()};
  if (x.size(1) != weight.size(0) || bias.numel() != weight.size(1)) {
    throw Error("dense: {} inputs and {} biases do not fit a weight of {} by {}", x.size(1),
                bias.numel(), weight.size(0), weight.size(1));
  }
  if (DeviceOperations* const device = DeviceOperations::current())
    return device->dense(operands[0], operands[1], operands[2], activation);
  const bool relu = activation == Activation::kRelu;
  const at::Tensor result = scratch({x.size(0), weight.size(1)});
  kernels::matmul(in(operands[0]), in(operands[1]), out(result),
                  {.bias = floats_of(operands[2]).data(), .relu = relu});

  return record(result, operands,
                DenseBackward{Kept(operands[0]), Kept(operands[1]), Kept(result), relu});
}

at::Tensor seeded_dropout(const at::Tensor& x, float rate, uint64_t seed) {
  if (rate == 0) return x;
  if (DeviceOperations* const device = DeviceOperations::current())
    return device->dropout(with_dense_rows(x), rate, seed);
  const auto apply = [=](const at::Tensor& values) {
    at::Tensor result = scratch(values.sizes());
    kernels::dropout(in(values), rate, seed, out(result));
    return result;
  };
  return record(apply(with_dense_rows(x)), {x},
                [=](const at::Tensor& gradient) { return std::vector{apply(gradient)}; });
}

at::Tensor pairwise_dots(const at::Tensor& x, int64_t width) {
  const at::Tensor vectors = with_dense_rows(x);
  if (width < 1 || x.size(1) < width || x.size(1) % width != 0) {
    throw Error("pairwise_dots: {} columns are not vectors of {}", x.size(1), width);
  }
  if (DeviceOperations* const device = DeviceOperations::current())
    return device->pairwise_dots(vectors, width);
  const int64_t pairs = kernels::pair_count(x.size(1) / width);
  const at::Tensor result = scratch({x.size(0), pairs + width});
  kernels::pairwise_dots(in(vectors), width, out(result));
  return record(result, {vectors}, [width, inputs = Kept(vectors)](const at::Tensor& gradient) {
    const at::Tensor gradients = scratch((*inputs).sizes());
    kernels::pairwise_dots_backward(in(*inputs), width, in(gradient), out(gradients));
    return std::vector{gradients};
  });
}

at::Tensor multiply_add(const at::Tensor& a, const at::Tensor& b, const at::Tensor& c) {
  std::vector operands{with_dense_rows(a), with_dense_rows(b)};
  if (c.defined()) operands.push_back(with_dense_rows(c));
  const bool is_shared = b.size(0) != a.size(0);
  if (b.size(1) != a.size(1) || (is_shared && b.size(0) != 1) ||
      (c.defined() && c.sizes() != a.sizes()))
    throw Error("multiply_add: the sizes of the matrices differ");
  if (DeviceOperations::current() != nullptr) return plain::multiply_add(a, b, c);
  const auto times = [](const at::Tensor& left, const at::Tensor& right, kernels::In plus = {}) {
    kernels::In factors = in(right);
    if (factors.count == 1) factors.stride = 0;
    at::Tensor product = scratch(left.sizes());
    kernels::multiply_add(in(left), factors, plus, out(product));
    return product;
  };
  const at::Tensor result =
      times(operands[0], operands[1], c.defined() ? in(operands[2]) : kernels::In());
  return record(result, operands,
                [=, left = Kept(operands[0]), right = Kept(operands[1]),
                 has_term = c.defined()](const at::Tensor& gradient) {
                  std::vector gradients{times(gradient, *right), is_shared
                                                                     ? scratch((*right).sizes())
                                                                     : times(gradient, *left)};
                  if (is_shared)
                    kernels::sum_products(in(gradient), in(*left), floats_of(gradients[1]).data());
                  if (has_term) gradients.push_back(gradient);
                  return gradients;
                });
}

at::Tensor attend_to_pairs(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                           const at::Tensor& query) {
  const std::array operands{with_dense_rows(x), with_dense_rows(weight), bias.contiguous(),
                            query.contiguous()};
  const int64_t width = weight.size(0);
  if (width < 1 || x.size(1) < 2 * width || x.size(1) % width != 0 ||
      bias.numel() != weight.size(1) || query.numel() != weight.size(1)) {
    throw Error(
        "attend_to_pairs: {} columns, {} biases and a query of {} do not fit a weight of {} by {}",
        x.size(1), bias.numel(), query.numel(), width, weight.size(1));
  }
  if (DeviceOperations::current() != nullptr) return plain::attend_to_pairs(x, weight, bias, query);
  const kernels::Attention attention{in(operands[1]), floats_of(operands[2]).data(),
                                     floats_of(operands[3]).data()};
  const at::Tensor result = scratch({x.size(0), width});
  kernels::attend_to_pairs(in(operands[0]), attention, out(result));
  return record(result, operands, [=, inputs = Kept(operands[0])](const at::Tensor& gradient) {
    std::vector gradients{scratch((*inputs).sizes())};
    for (const at::Tensor& operand : std::span(operands).subspan(1))
      gradients.push_back(zeroed_scratch(operand.sizes()));
    kernels::attend_to_pairs_backward(
        in(*inputs), attention, in(gradient),
        {out(gradients[0]), out(gradients[1]), floats_of(gradients[2]).data(),
         floats_of(gradients[3]).data()});
    return gradients;
  });
}

}  // namespace fitmill
