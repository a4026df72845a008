#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace fitmill {

/// Distinct TCP ports that nothing is bound to just now.
std::vector<uint16_t> free_ports(size_t count);

/// The address of this machine from which it would send to an IP address. Nothing is sent.
std::string address_towards(const std::string& ip);

/// The name of the network interface that has an address, or `lo`.
std::string interface_of(const std::string& address);

/// Whether something accepts connections at 127.0.0.1:`port`.
bool is_listening(uint16_t port);

}  // namespace fitmill
