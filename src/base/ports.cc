#include "fitmill/base/ports.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "fitmill/base/descriptor.h"

namespace fitmill {
namespace {

Descriptor tcp_socket() {
  return Descriptor(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open", "a socket"));
}

}  // namespace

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
