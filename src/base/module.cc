#include "fitmill/base/module.h"

#include <dlfcn.h>

#include "fitmill/base/error.h"
#include "fitmill/base/process.h"
#include "fitmill/base/text.h"

namespace fitmill {

const void* load_module(const std::string& name) {
  void* const handle = dlopen(own_program(name).c_str(), RTLD_LAZY);
  void* const entry = handle == nullptr ? nullptr : dlsym(handle, "fitmill_module");
  if (entry == nullptr) throw Error("cannot load {}: {}", name, printable(dlerror())).as_failure();
  return reinterpret_cast<decltype(&fitmill_module)>(entry)();
}

}  // namespace fitmill
