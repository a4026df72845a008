#include "fitmill/serve/server.h"

#include <sys/resource.h>

#include <boost/asio/post.hpp>

#include "fitmill/base/cores.h"
#include "serve/http/loop.h"

namespace fitmill::serve {
namespace {

using asio::ip::tcp;
using Code = boost::system::error_code;

constexpr double kDrainSeconds = 30;
constexpr size_t kShortestToken = 16;

tcp::endpoint address_of(const ServerOptions& options) {
  Code code;
  const auto address =
      asio::ip::make_address(options.host == "localhost" ? "127.0.0.1" : options.host, code);
  if (code) throw Error("expected an IP address to listen on, got {}", quote(options.host));
  if (!address.is_loopback() && options.token.empty()) {
    throw Error("other machines can reach {}, so the server needs a token", options.host)
        .with_hint("set FITMILL_TOKEN, as with `export FITMILL_TOKEN=$(openssl rand -hex 16)`");
  }
  return {address, options.port};
}

ServerOptions checked_options(ServerOptions options) {
  options.settings().check();
  address_of(options);
  if (!options.token.empty() && options.token.size() < kShortestToken)
    throw Error("the token must have at least {} characters", kShortestToken);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (options.name.empty() || !std::ranges::all_of(options.name, is_plain))
    throw Error("{} cannot be a model's name", quote(options.name))
        .with_hint("use letters, digits, '-', '_' and '.'");
  if (options.threads == 0) options.threads = available_cores();

  // The usual soft limit is 1,024.
  constexpr int64_t kOtherFiles = 256;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur =
      std::clamp<rlim_t>(2 * options.max_connections + kOtherFiles, files.rlim_cur, files.rlim_max);
  setrlimit(RLIMIT_NOFILE, &files);
  options.max_connections = std::clamp<int64_t>(
      std::min<rlim_t>(files.rlim_cur, INT32_MAX) - kOtherFiles, 1, options.max_connections);
  return options;
}

}  // namespace

class Server::Parts {
 public:
  explicit Parts(ServerOptions options) : service(checked_options(std::move(options))) {
    const tcp::endpoint address = address_of(service.options());
    try {
      acceptor_ = tcp::acceptor(context_, address);
      port = acceptor_.local_endpoint().port();
    } catch (const boost::system::system_error& error) {
      throw Error("cannot listen on port {} of {}: {}", address.port(), service.options().host,
                  error.code().message())
          .with_hint("choose another --port, or 0 for a free one");
    }
    // Every client of a loopback address is on this machine, and needs a core too.
    const int64_t count =
        std::max<int64_t>(1, service.options().threads - (address.address().is_loopback() ? 1 : 0));
    while (std::ssize(loops_) < count)
      loops_.push_back(std::make_unique<Loop>(service, loops_.size()));
    accept();
    thread_ = std::thread([this] { context_.run(); });
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  void shut_down() {
    asio::post(context_, [this] { acceptor_.close(); });
    thread_.join();
    for (const auto& loop : loops_) loop->drain();
    for (const Stopwatch clock;
         service.statistics().connections > 0 && clock.seconds() < kDrainSeconds;)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    for (const auto& loop : loops_) loop->stop();
    // Its threads hand their last replies to the loops, which must still be there.
    service.stop_working();
  }

  ~Parts() = default;

  Service service;
  uint16_t port = 0;

 private:
  void accept() {
    Loop& loop = *loops_[next_++ % loops_.size()];
    acceptor_.async_accept(loop.context(), [this, &loop](Code code, Socket socket) {
      if (!code) loop.adopt(std::move(socket));
      if (!acceptor_.is_open()) return;
      // Such as when no descriptor is left.
      if (code) std::this_thread::sleep_for(std::chrono::milliseconds(10));
      accept();
    });
  }

  std::vector<std::unique_ptr<Loop>> loops_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  size_t next_ = 0;
  std::thread thread_;
};

Server::Server(ServerOptions options) : parts_(std::make_unique<Parts>(std::move(options))) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if there is no memory for a handler.
Server::~Server() { parts_->shut_down(); }

uint16_t Server::port() const { return parts_->port; }

// NOLINTNEXTLINE(bugprone-exception-escape): this is not the swap of two objects.
void Server::swap(uint64_t version, LoadedModel model) {
  parts_->service.swap(version, std::move(model));
}

}  // namespace fitmill::serve
