#pragma once

#include <string>

// Arrow takes longer to load than a small model takes to train. So the code that needs it is in
// shared libraries, which are loaded by the first call that does.
namespace fitmill {

/// Loads one of Fitmill's own modules for good, and returns what its `fitmill_module` returns.
const void* load_module(const std::string& name);

}  // namespace fitmill

/// Each module defines this.
extern "C" const void* fitmill_module();
