#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

namespace fitmill {

/// Maps the gradient of an output, with dense rows, to those of the inputs. An input that needs
/// none may get an undefined tensor.
using Backward = std::function<std::vector<at::Tensor>(const at::Tensor& gradient)>;

/// Tells autograd that a kernel made the matrix `output` from `inputs`. Use the tensor that this
/// returns; `backward` may hold on to `output` itself.
at::Tensor record(const at::Tensor& output, at::TensorList inputs, Backward backward);

/// A tensor kept for a backward pass, which throws if it has been changed in place since.
class Kept {
 public:
  explicit Kept(at::Tensor tensor) : tensor_(std::move(tensor)), version_(tensor_._version()) {}

  const at::Tensor& operator*() const;

 private:
  at::Tensor tensor_;
  int64_t version_;
};

}  // namespace fitmill
