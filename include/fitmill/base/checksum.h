#pragma once

#include <string>
#include <string_view>

namespace fitmill {

/// The XXH3 of some bytes, as 16 hexadecimal digits.
std::string checksum_of(std::string_view bytes);

}  // namespace fitmill
