// The operations of a Pass that map matrices to matrices.

#include <ATen/ops/_addmm_activation.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/zeros.h>

#include "device/pass.h"
#include "fitmill/kernels/dots.h"
#include "models/record.h"

namespace fitmill::device {
namespace {

at::Tensor product_as_floats(const at::Tensor& a, const at::Tensor& b) {
  if (a.is_cuda() && a.scalar_type() != at::kFloat) return at::mm(a, b, at::kFloat);
  return at::mm(a, b).to(at::kFloat);
}

}  // namespace

at::Tensor Pass::dense(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                       Activation activation) {
  const std::array operands{on_device(x), on_device(weight), on_device(bias)};
  const bool relu = activation == Activation::kRelu;
  if (weight.size(1) == 1) return relu ? logit(x, weight, bias).relu() : logit(x, weight, bias);

  const at::Tensor inputs = operand(x.detach());
  const at::Tensor weights = operand(weight.detach());
  const at::Tensor biases = bias.detach().flatten().to(product_type_);
  at::Tensor result = aligned({x.size(0), weight.size(1)}, product_type_);
  relu ? at::_addmm_activation_out(result, biases, inputs, weights)
       : at::addmm_out(result, biases, inputs, weights);

  return record(
      result, operands,
      [=, this, kept = Kept(inputs), outputs = Kept(result),
       is_x_wanted = x.requires_grad()](const at::Tensor& gradient) {
        const at::Tensor of_bias = at::zeros({1, gradient.size(1)}, device_.place());
        const at::Tensor masked = relu ? aligned(gradient.sizes(), product_type_) : at::Tensor();
        device_.run(PassGradients{matrix_of(gradient), relu ? matrix_of(*outputs) : Matrix(),
                                  matrix_of(masked), matrix_of(of_bias)});
        const at::Tensor passed = relu ? masked : operand(gradient);
        std::vector gradients{at::Tensor(), product_as_floats((*kept).t(), passed),
                              of_bias.view(bias.sizes())};
        if (is_x_wanted) {
          gradients[0] = aligned(inputs.sizes(), product_type_);
          at::mm_out(gradients[0], passed, weights.t());
        }
        return gradients;
      });
}

at::Tensor Pass::logit(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias) {
  const int64_t width = x.size(1);
  const at::Tensor weights = weight.detach().t().contiguous();
  const at::Tensor offset = bias.detach().to(at::kFloat);
  const at::Tensor result = at::empty({x.size(0), 1}, device_.place());
  device_.run(
      Logit{matrix_of(x), matrix_of(weights), data_of<float>(offset), data_of<float>(result)});

  return record(result, {x, weight, bias}, [=, this, inputs = Kept(x)](const at::Tensor& gradient) {
    const at::Tensor of_x = x.requires_grad() ? aligned(x.sizes(), x.scalar_type()) : at::Tensor();
    const at::Tensor sums = at::zeros({1, width + 1}, device_.place());
    device_.run(LogitBackward{matrix_of(*inputs), matrix_of(weights), matrix_of(gradient),
                              matrix_of(of_x), matrix_of(sums), data_of<float>(sums) + width});
    return std::vector{of_x, sums.narrow(1, 0, width).t(),
                       sums.select(1, width).view(bias.sizes())};
  });
}

at::Tensor Pass::dropout(const at::Tensor& x, float rate, uint64_t seed) {
  // A seed from `next_noise_seed` is drawn again on the device, from the seed of each step.
  constexpr uint64_t kMostDraws = 1024;
  uint64_t draw = 1;
  while (draw <= kMostDraws && nth_draw(hints_.noise_seed, draw) != seed) ++draw;
  const bool is_drawn = draw <= kMostDraws;
  is_replayable_ &= is_drawn;

  const auto apply = [=, this](const at::Tensor& values) {
    at::Tensor result = aligned(values.sizes(), values.scalar_type());
    device_.run(Dropout{matrix_of(values), matrix_of(result), rate, is_drawn ? draw : seed,
                        is_drawn ? &batch_.step->noise_seed : nullptr});
    return result;
  };
  return record(apply(on_device(x)), {x},
                [=](const at::Tensor& gradient) { return std::vector{apply(gradient)}; });
}

at::Tensor Pass::pairwise_dots(const at::Tensor& x, int64_t width) {
  const int count = x.size(1) / width;
  const int size = width;
  const at::Tensor result =
      aligned({x.size(0), static_cast<int64_t>(kernels::pair_count(count)) + width}, product_type_);
  device_.run(PairwiseDots{matrix_of(on_device(x)), count, size, matrix_of(result)});
  return record(result, {x}, [=, this, inputs = Kept(x)](const at::Tensor& gradient) {
    const at::Tensor gradients = aligned((*inputs).sizes(), (*inputs).scalar_type());
    device_.run(PairwiseDotsBackward{matrix_of(*inputs), count, size, matrix_of(gradient),
                                     matrix_of(gradients)});
    return std::vector{gradients};
  });
}

}  // namespace fitmill::device
