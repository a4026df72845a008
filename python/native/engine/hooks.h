#pragma once

#include "fitmill/estimator/hook.h"
#include "native/support.h"

namespace fitmill::python {

void bind_run(py::module_& module);

/// `hook` is a fitmill.Hook.
std::shared_ptr<Hook> python_hook(py::object hook);

}  // namespace fitmill::python
