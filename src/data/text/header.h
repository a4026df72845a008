#pragma once

#include "data/text/head.h"

namespace fitmill {

/// Finds the header, if there is one, names the columns, and moves `body` past any title and
/// header. Throws where it is not clear which column is which.
Schema name_columns(const std::string& path, const TextHead& head, const DataOptions& options,
                    const Encoding* known, Body& body);

}  // namespace fitmill
