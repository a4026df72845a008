#pragma once

#include <cstdint>

namespace fitmill {

/// What a label is: one of two classes, one of many, or a number.
enum class Task : uint8_t { kBinary, kMulticlass, kRegression };

}  // namespace fitmill
