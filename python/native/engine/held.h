#pragma once

#include <memory>

#include "fitmill/base/error.h"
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

/// What Python may keep for longer than it lasts. The lender sets it to null at the end.
template <class T>
struct Lent {
  T* target;
  const char* when_gone;

  T* operator->() const {
    if (target == nullptr) throw Error("{}", when_gone);
    return target;
  }
};

}  // namespace fitmill::python
