#pragma once

#include "fitmill/runtimes/runtime.h"

namespace fitmill {

/// Checks the weights against their checksum, and the probe rows against their scores.
std::unique_ptr<Runtime> load_bundle(const ModelSource& source);

}  // namespace fitmill
