#include <ATen/ops/empty.h>

#include "fitmill/base/error.h"
#include "fitmill/base/range.h"
#include "fitmill/kernels/convolution.h"
#include "fitmill/models/operations.h"
#include "fitmill/models/tensors.h"
#include "models/device_operations.h"
#include "models/plain.h"
#include "models/record.h"

namespace fitmill {
namespace {

std::array<at::Tensor, 3> operands_of(const at::Tensor& x, const at::Tensor& weight,
                                      const at::Tensor& bias) {
  if (bias.numel() != weight.size(0))
    throw Error("{} biases do not fit {} filters", bias.numel(), weight.size(0));
  return {with_dense_rows(x), with_dense_rows(weight), bias.contiguous()};
}

// Calls `kernel` with room for the gradients of the operands, and returns them.
template <class Kernel>
std::vector<at::Tensor> find_gradients(const at::Tensor& x, bool is_x_wanted,
                                       const at::Tensor& weight, const Kernel& kernel) {
  std::vector gradients{is_x_wanted ? scratch(x.sizes()) : at::Tensor(), scratch(weight.sizes()),
                        scratch({weight.size(0)})};
  kernel(kernels::ConvolutionGradients{is_x_wanted ? out(gradients[0]) : kernels::Out(),
                                       out(gradients[1]), floats_of(gradients[2]).data()});
  return gradients;
}

}  // namespace

at::Tensor convolve_fields(const at::Tensor& x, int64_t fields, int64_t channels,
                           const at::Tensor& weight, const at::Tensor& bias, int64_t keep) {
  const auto operands = operands_of(x, weight, bias);
  if (keep < 1 || keep > fields || channels < 1 || x.size(1) % (fields * channels) != 0 ||
      weight.size(1) < channels || weight.size(1) % channels != 0) {
    throw Error(
        "convolve_fields: cannot keep {} of {} fields of {} channels, from {} columns and filters "
        "of {}",
        keep, fields, channels, x.size(1), weight.size(1));
  }
  if (DeviceOperations::current() != nullptr)
    return plain::convolve_fields(x, fields, channels, weight, bias, keep);
  const kernels::FieldConvolution layer{static_cast<size_t>(fields), static_cast<size_t>(channels),
                                        static_cast<size_t>(keep), in(operands[1]),
                                        floats_of(operands[2]).data()};
  const at::Tensor result =
      scratch({x.size(0), keep * weight.size(0) * x.size(1) / (fields * channels)});
  const at::Tensor chosen = scratch(result.sizes());
  kernels::convolve_fields(in(operands[0]), layer, out(result), out(chosen));
  return record(
      result, operands,
      [=, inputs = Kept(operands[0]), outputs = Kept(result)](const at::Tensor& gradient) {
        return find_gradients(*inputs, true, operands[1], [&](const auto& gradients) {
          kernels::convolve_fields_backward(in(*inputs), layer, in(*outputs), in(chosen),
                                            in(gradient), gradients);
        });
      });
}

at::Tensor convolve_images(const at::Tensor& x, ImageShape shape, const at::Tensor& weight,
                           const at::Tensor& bias) {
  constexpr int64_t kTaps = kernels::ImageConvolution::kSide * kernels::ImageConvolution::kSide;
  const auto operands = operands_of(x, weight, bias);
  const auto [height, width, channels] = shape;
  if (std::min({height, width, channels}) < 1 || x.size(1) != shape.size() ||
      weight.size(1) != kTaps * channels) {
    throw Error("convolve_images: {} columns and filters of {} do not fit images of {} by {} by {}",
                x.size(1), weight.size(1), height, width, channels);
  }
  if (DeviceOperations::current() != nullptr) return plain::convolve_images(x, shape, weight, bias);
  const kernels::ImageConvolution layer{static_cast<size_t>(height), static_cast<size_t>(width),
                                        static_cast<size_t>(channels), in(operands[1]),
                                        floats_of(operands[2]).data()};
  const at::Tensor result = scratch({x.size(0), shape.pooled(weight.size(0)).size()});
  const at::Tensor chosen =
      scratch({static_cast<int64_t>(divide_up(result.numel(), sizeof(float)))});
  kernels::convolve_images(in(operands[0]), layer, out(result),
                           static_cast<uint8_t*>(chosen.data_ptr()));
  return record(
      result, operands,
      [=, inputs = Kept(operands[0]), outputs = Kept(result)](const at::Tensor& gradient) {
        return find_gradients(
            *inputs, (*inputs).requires_grad(), operands[1], [&](const auto& gradients) {
              kernels::convolve_images_backward(in(*inputs), layer, in(*outputs),
                                                static_cast<const uint8_t*>(chosen.data_ptr()),
                                                in(gradient), gradients);
            });
      });
}

}  // namespace fitmill
