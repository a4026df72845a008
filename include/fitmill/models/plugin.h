#pragma once

#include <torch/version.h>

#include "fitmill/models/layers.h"

namespace fitmill {

struct Plugin {
  std::shared_ptr<Model> (*make)(ModelBuilder&);
  int version = kPluginVersion;
  const char* torch_version = TORCH_VERSION;
};

}  // namespace fitmill

/// Makes a shared library into a plug-in for the model class `Custom`.
#define FITMILL_PLUGIN(Custom)                                                     \
  extern "C" [[gnu::visibility("default")]] const fitmill::Plugin fitmill_plugin { \
    fitmill::make_model<Custom>                                                    \
  }
