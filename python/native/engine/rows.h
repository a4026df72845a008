#pragma once

#include <string>
#include <vector>

#include "native/support.h"

namespace fitmill::python {

/// Rows as `Predictor::predict` takes them.
struct NamedRows {
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
};

/// Spells the values of some dicts as a table's are. A row may leave out what another has.
NamedRows spell_rows(const py::list& dicts);

}  // namespace fitmill::python
