#pragma once

#include <memory>

#include "native/support.h"

namespace fitmill::python {

/// A Python object that any thread may copy and drop, with the GIL or without.
using Held = std::shared_ptr<const py::object>;

inline Held hold(py::object object) {
  return {new py::object(std::move(object)), [](const py::object* own) {
            if (Py_IsInitialized() == 0) return;
            const py::gil_scoped_acquire gil;
            delete own;
          }};
}

}  // namespace fitmill::python
