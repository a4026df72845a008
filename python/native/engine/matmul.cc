#include "native/engine/matmul.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <torch/csrc/autograd/python_variable.h>

#include "fitmill/base/error.h"
#include "fitmill/kernels/matmul.h"
#include "fitmill/models/tensors.h"

namespace fitmill::python {
namespace {

constexpr int64_t kFewestRowsForAThread = 32;

at::Tensor tensor_in(py::handle object) {
  if (!THPVariable_Check(object.ptr())) throw Error("expected a tensor");
  return THPVariable_Unpack(object.ptr()).detach();
}

at::Tensor product(const at::Tensor& a, const at::Tensor& b, const at::Tensor& bias,
                   kernels::MatmulOptions options) {
  const int64_t rows = a.size(options.transpose_a ? 1 : 0);
  const int64_t depth = a.size(options.transpose_a ? 0 : 1);
  const int64_t columns = b.size(options.transpose_b ? 0 : 1);
  if (depth != b.size(options.transpose_b ? 1 : 0) || (bias.defined() && bias.numel() != columns))
    throw Error("cannot multiply matrices of {} and {}", c10::str(a.sizes()), c10::str(b.sizes()));
  if (bias.defined()) options.bias = floats_of(bias).data();
  at::Tensor result = at::empty({rows, columns}, a.options());
  const py::gil_scoped_release released;
  at::parallel_for(0, rows, kFewestRowsForAThread, [&](int64_t first, int64_t end) {
    kernels::matmul(in(a.slice(options.transpose_a ? 1 : 0, first, end)), in(b),
                    out(result.slice(0, first, end)), options);
  });
  return result;
}

}  // namespace

void bind_matmul(py::module_& module) {
  module.def(
      "matmul",
      [](py::handle a, py::handle b, bool transpose_a, bool transpose_b, py::handle bias) {
        const at::Tensor terms =
            bias.is_none() ? at::Tensor() : with_dense_rows(tensor_in(bias).reshape({1, -1}));
        return py::reinterpret_steal<py::object>(
            THPVariable_Wrap(product(with_dense_rows(tensor_in(a)), with_dense_rows(tensor_in(b)),
                                     terms, {transpose_a, transpose_b})));
      },
      py::arg("a"), py::arg("b"), py::kw_only(), py::arg("transpose_a") = false,
      py::arg("transpose_b") = false, py::arg("bias") = py::none());
}

}  // namespace fitmill::python
