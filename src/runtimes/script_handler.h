#pragma once

#include "fitmill/runtimes/runtime.h"

namespace fitmill {

/// Starts a pool of Python workers on the model in the folder `source.path`. `keep` lives as long
/// as they do. With no entry, the framework's default loads the model.
std::unique_ptr<Handler> load_script(const ModelSource& source, double call_seconds,
                                     std::shared_ptr<const void> keep);

}  // namespace fitmill
