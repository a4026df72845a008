#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace fitmill::kernels {

/// Writes the place just after each `a` or `b` in `text`, and returns how many there are.
/// `out` has room for one place for each byte.
size_t find_separators(std::string_view text, char a, char b, uint32_t* out);

}  // namespace fitmill::kernels
