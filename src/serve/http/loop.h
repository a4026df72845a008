#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <unordered_set>

#include "serve/service.h"

namespace fitmill::serve {

namespace asio = boost::asio;

// Of one type of executor, which is quicker than the default that takes any.
using Socket = asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>;

class Connection;

/// One thread, and the connections that it serves. It reads whatever has arrived, and then answers
/// the quick requests among that as one batch.
class Loop {
 public:
  Loop(Service& service, size_t number);
  ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  asio::io_context& context() { return context_; }

  /// From any thread. `socket` is on this loop's context.
  void adopt(Socket socket);

  /// From any thread: closes each connection once it has no request.
  void drain();

  /// Returns once the thread has ended. The connections that are left go with the loop.
  void stop();

 private:
  friend class Connection;

  void run();
  void answer_batch();
  void sweep();

  Service& service_;
  size_t number_;
  bool is_draining_ = false;
  /// Seconds, to within a sweep.
  double now_ = 0;
  Stopwatch clock_;
  std::unordered_set<Connection*> connections_;
  asio::io_context context_{1};
  asio::steady_timer timer_{context_};
  std::vector<std::shared_ptr<Connection>> batch_;
  std::vector<Exchange*> exchanges_;
  std::thread thread_;
};

}  // namespace fitmill::serve
