#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "fitmill/runtimes/runtime.h"

namespace fitmill::serve {

// docs/settings.md explains each limit.
struct ServerOptions {
  /// The model's name in URLs.
  std::string name = "model";
  std::string host = "127.0.0.1";
  /// 0 for a free one.
  uint16_t port = 8080;
  /// What clients must send as `Authorization: Bearer`. Any host but loopback needs one.
  std::string token;

  int64_t threads = 0;
  int64_t max_body_bytes = int64_t{32} << 20;
  int64_t max_buffered_bytes = int64_t{1} << 30;
  int64_t max_connections = 10'000;
  int64_t max_queue = 1024;
  double transfer_seconds = 30;
  double idle_seconds = 75;
  double call_seconds = 60;

  /// The limits, by key.
  Settings settings();
};

/// Answers SageMaker's, TensorFlow Serving's and the Open Inference protocol over HTTP, on threads
/// of its own.
class Server {
 public:
  /// Listens at once, and answers 503 until it has a model.
  explicit Server(ServerOptions options);

  /// Stops listening, and lets the requests that have begun finish, for up to 30 seconds.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  [[nodiscard]] uint16_t port() const;

  /// Has `model` answer from now on. Returns once the one before it has finished its requests.
  void swap(uint64_t version, LoadedModel model);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace fitmill::serve
