#pragma once

#include "serve/http/loop.h"
#include "serve/http/messages.h"

namespace fitmill::serve {

/// One client's socket, and its requests in turn. It lives for as long as it is reading, writing or
/// being answered. All of it runs on its loop's thread.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Loop& loop, Socket socket);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  void start();

  Exchange& exchange() { return exchange_; }
  void send_reply();

  /// Gives up on a client that has taken too long.
  void check_time();

 private:
  enum class Phase : uint8_t { kIdle, kReceiving, kAnswering, kSending, kClosing };

  void enter(Phase phase, double seconds);
  void begin_request();
  void receive();
  void parse();
  bool accept_header();
  bool charge_for_body();
  void dispatch();
  void refuse_and_close(int status, std::string_view reason);
  void after_reply();
  void linger();

  Loop& loop_;
  Service& service_;
  Socket socket_;
  Phase phase_ = Phase::kIdle;
  double deadline_ = 0;
  bool keeps_alive_ = true;
  Buffer<char> input_ = Buffer<char>(kLargestHeader + 1);
  /// What has been received and not yet parsed.
  Range unparsed_;
  std::optional<RequestParser> parser_;
  /// This request's part of the service's buffered bytes.
  int64_t charged_ = 0;
  Exchange exchange_;
  std::string head_;
};

}  // namespace fitmill::serve
