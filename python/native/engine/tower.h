#pragma once

#include "fitmill/models/model_fn.h"
#include "native/support.h"

namespace fitmill::python {

void bind_layout(py::module_& module);

/// `make` takes a Layout, and gives a fitmill.towers.Tower; None gives no ModelFn. In training, the
/// tower's operations have `threads` threads each.
ModelFn tower_fn(const py::object& make, int threads = 1);

}  // namespace fitmill::python
