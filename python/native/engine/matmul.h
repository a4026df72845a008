#pragma once

#include "native/support.h"

namespace fitmill::python {

/// The engine's matrix product, on PyTorch's tensors and threads.
void bind_matmul(py::module_& module);

}  // namespace fitmill::python
