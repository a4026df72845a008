#include "models/record.h"

#include <torch/csrc/autograd/custom_function.h>

#include "fitmill/base/error.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Kernel final : torch::CustomClassHolder {
  Kernel(at::Tensor result, Backward function)
      : output(std::move(result)), backward(std::move(function)) {}

  at::Tensor output;
  Backward backward;
};

struct Recorded : torch::autograd::Function<Recorded> {
  static at::Tensor forward(AutogradContext* context, at::TensorList /*inputs*/,
                            const c10::intrusive_ptr<Kernel>& kernel) {
    context->saved_data["kernel"] = c10::IValue::make_capsule(kernel);
    // An alias, or the graph and the tensor that `backward` holds would keep each other alive.
    return kernel->output.tensor_data();
  }

  static variable_list backward(AutogradContext* context, variable_list gradients) {
    const auto kernel =
        c10::static_intrusive_pointer_cast<Kernel>(context->saved_data["kernel"].toCapsule());
    // A pass frees what it has kept as it goes, and so the next kernel gets memory that is warm.
    context->saved_data.clear();
    variable_list result = kernel->backward(with_dense_rows(gradients[0]));
    result.emplace_back();  // For the argument that is no tensor.
    return result;
  }
};

}  // namespace

at::Tensor record(const at::Tensor& output, at::TensorList inputs, Backward backward) {
  if (!at::GradMode::is_enabled()) return output;
  return Recorded::apply(inputs, c10::make_intrusive<Kernel>(output, std::move(backward)));
}

const at::Tensor& Kept::operator*() const {
  if (tensor_._version() != version_) {
    throw Error("the model changed a tensor in place that its backward pass needs");
  }
  return tensor_;
}

}  // namespace fitmill
