#include "native/support.h"

#include <nlohmann/json.hpp>

#include "fitmill/base/error.h"

namespace fitmill::python {

void translate_errors() {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      const char* const kind = error.is_failure() ? "Error" : "InputError";
      py::set_error(py::module_::import("fitmill.errors").attr(kind),
                    py::bytes(error.what()).attr("decode")("utf-8", "replace"));
    }
  });
}

nlohmann::json json_of(py::handle value) {
  const py::cpp_function plain([](py::handle other) -> py::object {
    if (py::hasattr(other, "tolist")) return other.attr("tolist")();
    if (py::hasattr(other, "__fspath__")) return other.attr("__fspath__")();
    throw Error("expected text, a number, a list or a dict, got {}", std::string(py::repr(other)));
  });
  const py::object text = py::module_::import("json").attr("dumps")(
      value, py::arg("default") = plain, py::arg("allow_nan") = false);
  return nlohmann::json::parse(text.cast<std::string>());
}

py::object object_of(const nlohmann::json& json) {
  return py::module_::import("json").attr("loads")(
      json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace fitmill::python
