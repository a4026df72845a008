#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace fitmill {

/// Distinct TCP ports that nothing is bound to just now.
std::vector<uint16_t> free_ports(size_t count);

/// Whether something accepts connections at 127.0.0.1:`port`.
bool is_listening(uint16_t port);

}  // namespace fitmill
