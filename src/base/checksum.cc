#include "fitmill/base/checksum.h"

#include <fmt/format.h>
#include <xxhash.h>

namespace fitmill {

std::string checksum_of(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace fitmill
