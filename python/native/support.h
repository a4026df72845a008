#pragma once

#include <pybind11/pybind11.h>

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "fitmill/base/signals.h"

// What the modules share.
namespace fitmill::python {

namespace py = pybind11;

/// Has this module raise Error as the classes of fitmill.errors.
void translate_errors();

/// Takes what `json.dumps` does, and also paths and NumPy's values.
nlohmann::json json_of(py::handle value);
py::object object_of(const nlohmann::json& json);

/// Runs `work` without the GIL. If a signal handler raises meanwhile, as Ctrl-C's does, the work is
/// interrupted and that exception comes out. So it is if `check` raises, which is called as often.
template <class Work>
auto interruptibly(const Work& work, py::handle check = {}) {
  std::optional<py::error_already_set> raised;
  const InterruptPoll poll([&] {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0 ||
        (check && !py::reinterpret_steal<py::object>(PyObject_CallNoArgs(check.ptr()))))
      raised.emplace();
    return raised.has_value();
  });
  const auto pass_on = [&] {
    if (raised) throw *raised;  // NOLINT(*-throw-by-value-catch-by-reference)
  };
  try {
    const auto released = [&] {
      const py::gil_scoped_release no_gil;
      return work();
    };
    if constexpr (std::is_void_v<decltype(work())>) {
      released();
      pass_on();
    } else {
      auto result = released();
      pass_on();
      return result;
    }
  } catch (...) {
    pass_on();
    throw;
  }
}

}  // namespace fitmill::python
