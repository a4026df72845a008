#pragma once

#include <filesystem>

#include "fitmill/runtimes/runtime.h"

namespace fitmill {

std::unique_ptr<Runtime> load_onnx(const std::filesystem::path& file);

}  // namespace fitmill
