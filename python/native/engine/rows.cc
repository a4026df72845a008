#include "native/engine/rows.h"

#include "data/records/spelling.h"
#include "fitmill/base/error.h"

namespace fitmill::python {
namespace {

constexpr int kDeepestList = 1;

bool is_text(py::handle value) {
  return py::isinstance<py::str>(value) || py::isinstance<py::bytes>(value);
}

std::string_view text_of(py::handle text) {
  Py_ssize_t size = 0;
  const char* const bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw py::error_already_set();
  return {bytes, static_cast<size_t>(size)};
}

std::optional<int64_t> as_int64(py::handle value) {
  if (!PyLong_CheckExact(value.ptr())) return std::nullopt;
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  return overflow == 0 ? std::optional(number) : std::nullopt;
}

// NumPy's and pandas' own values are known by name, so that neither need be imported.
void spell_other(py::handle value, std::string& out) {
  const std::string_view type = Py_TYPE(value.ptr())->tp_name;
  if (type.ends_with("NAType") || type.ends_with("NaTType")) return;
  if (type == "numpy.bool") {
    out += value.cast<bool>() ? "true" : "false";
  } else if (type == "numpy.float32") {
    append_number(value.cast<float>(), out);
  } else {
    out += text_of(py::str(value));
  }
}

void spell(py::handle value, std::string& out, int depth = 0) {
  if (value.is_none()) return;
  if (py::isinstance<py::str>(value)) {
    out += text_of(value);
  } else if (const auto number = as_int64(value)) {
    append_number(*number, out);
  } else if (py::isinstance<py::bool_>(value)) {
    out += value.cast<bool>() ? "true" : "false";
  } else if (py::isinstance<py::float_>(value)) {
    append_number(value.cast<double>(), out);
  } else if (py::isinstance<py::bytes>(value)) {
    append_bytes(value.cast<std::string_view>(), out);
  } else if (py::isinstance<py::sequence>(value) && depth < kDeepestList) {
    ListSpeller list(out);
    for (const py::handle item : value)
      list.add(is_text(item), [&](std::string& text) { spell(item, text, depth + 1); });
    list.finish();
  } else if (!py::isinstance<py::int_>(value) && py::isinstance<py::iterable>(value)) {
    throw Error("expected a value or a list of values, got a {}", Py_TYPE(value.ptr())->tp_name);
  } else {
    spell_other(value, out);
  }
}

}  // namespace

NamedRows spell_rows(const py::list& dicts) {
  NamedRows named;
  std::vector<py::object> names;
  const py::dict places;
  for (const py::handle row : dicts) {
    if (!py::isinstance<py::dict>(row))
      throw Error("row {}: expected a dict, got {}", named.rows.size(),
                  py::repr(row).cast<std::string>());
    std::vector<std::string>& cells = named.rows.emplace_back(named.columns.size());
    size_t place = 0;
    for (const auto& [name, value] : py::reinterpret_borrow<py::dict>(row)) {
      // Most rows have the very keys of the first, in its order.
      if (place >= names.size() || !name.is(names[place])) {
        place = named.rows.size() > 1 && places.contains(name) ? places[name].cast<size_t>()
                                                               : names.size();
      }
      if (place == names.size()) {
        if (dicts.size() > 1) places[name] = place;
        names.push_back(py::reinterpret_borrow<py::object>(name));
        named.columns.emplace_back(text_of(py::str(name)));
        cells.emplace_back();
      }
      try {
        spell(value, cells[place++]);
      } catch (const Error& error) {
        throw error.at({fmt::format("row {}, column {}", named.rows.size() - 1,
                                    py::repr(name).cast<std::string>())});
      }
    }
  }
  for (std::vector<std::string>& cells : named.rows) cells.resize(named.columns.size());
  return named;
}

}  // namespace fitmill::python
