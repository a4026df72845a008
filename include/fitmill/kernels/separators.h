#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace fitmill::kernels {

/// `find_separators` may write this many entries past those that it counts.
inline constexpr size_t kSeparatorSlack = 64;

/// Writes the place just after each `a` or `b` in `text`, and returns how many there are.
size_t find_separators(std::string_view text, char a, char b, uint32_t* out);

}  // namespace fitmill::kernels
