#pragma once

#include <map>

#include "fitmill/data/row_set.h"
#include "fitmill/data/source.h"

namespace fitmill {

/// Which value each of some rows has in a column.
struct ColumnKeys {
  std::vector<Key> keys;
  /// The values, if they were asked for.
  std::map<Key, std::string> names;
};

/// Names the values if `most_names` is not 0, and then throws if there are more.
ColumnKeys read_column_keys(const Source& source, const RowSet& rows, const std::string& column,
                            size_t most_names, ThreadPool& pool);

}  // namespace fitmill
