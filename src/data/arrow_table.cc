#include "fitmill/data/arrow_table.h"

#include "data/records/tables_module.h"

namespace fitmill {

std::shared_ptr<const Contents> import_table(ArrowArrayStream* stream) {
  return tables_module().import_table(stream);
}

}  // namespace fitmill
