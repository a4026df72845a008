#include "fitmill/base/ports.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "fitmill/base/descriptor.h"

namespace fitmill {
namespace {

Descriptor tcp_socket() {
  return Descriptor(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open", "a socket"));
}

std::string text_of(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  if (address != nullptr)
    getnameinfo(address, sizeof(sockaddr_in6), text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
  return text.data();
}

}  // namespace

std::string address_towards(const std::string& ip) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(ip.c_str(), "9", &hints, &found) != 0)
    throw Error("'{}' is not an IP address", ip);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> target(found, freeaddrinfo);
  const Descriptor probe(
      checked(socket(target->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open", "a socket"));
  checked(connect(probe.number(), target->ai_addr, target->ai_addrlen), "find a route to", ip);
  sockaddr_storage own{};
  socklen_t size = sizeof(own);
  getsockname(probe.number(), reinterpret_cast<sockaddr*>(&own), &size);
  return text_of(reinterpret_cast<sockaddr*>(&own));
}

std::string interface_of(const std::string& address) {
  ifaddrs* first = nullptr;
  checked(getifaddrs(&first), "list", "network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (text_of(entry->ifa_addr) == address) return entry->ifa_name;
  }
  return "lo";
}

std::vector<uint16_t> free_ports(size_t count) {
  std::vector<Descriptor> held;
  std::vector<uint16_t> ports;
  while (ports.size() < count) {
    const int number = held.emplace_back(tcp_socket()).number();
    sockaddr_in address{.sin_family = AF_INET};
    socklen_t size = sizeof(address);
    checked(bind(number, reinterpret_cast<sockaddr*>(&address), size), "bind", "a free port");
    getsockname(number, reinterpret_cast<sockaddr*>(&address), &size);
    ports.push_back(ntohs(address.sin_port));
  }
  return ports;
}

bool is_listening(uint16_t port) {
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  return connect(tcp_socket().number(), reinterpret_cast<const sockaddr*>(&address),
                 sizeof(address)) == 0;
}

}  // namespace fitmill
