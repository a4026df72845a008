#pragma once

#include <string>

#include "fitmill/data/row_set.h"
#include "fitmill/data/source.h"

namespace fitmill {

struct Holdout {
  RowSet rows;
  /// How they were chosen, for people.
  std::string method;
};

/// Picks the rows to validate on. There are none if the share comes to less than a row.
Holdout hold_out(const Source& source, const HoldoutOptions& options, uint64_t seed,
                 ThreadPool& pool);

}  // namespace fitmill
