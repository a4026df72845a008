#pragma once

#include <memory>

#include "fitmill/storage/memory_file.h"

struct ArrowArrayStream;

namespace fitmill {

/// Takes over a stream of Arrow's C interface, and keeps its batches as they are, for a MemoryFile.
std::shared_ptr<const Contents> import_table(ArrowArrayStream* stream);

}  // namespace fitmill
