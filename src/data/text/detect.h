#pragma once

#include <memory>

#include "data/text/text_format.h"

namespace fitmill {

/// Works out a file's format and columns from its first lines, where `options` leaves them open.
/// `known` is how the training files looked, or null for the first of them.
/// Returns null for a file with nothing in it.
std::shared_ptr<const TextFormat> detect_format(const FileInfo& file, const DataOptions& options,
                                                const Encoding* known);

}  // namespace fitmill
