#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace fitmill::distribute {

struct Reply {
  enum class Status : uint8_t { kOk, kWrongToken, kHandlerFailed, kUnreachable };

  Status status = Status::kOk;
  /// Or else what went wrong.
  std::string bytes;
};

/// Connections to some servers. Thread-safe.
class RpcClient {
 public:
  virtual ~RpcClient() = default;

  /// Sends each server its request, unless that is empty, all at once. `gives_up` is asked ten
  /// times a second.
  virtual std::vector<Reply> call(std::vector<std::string> requests,
                                  const std::function<bool()>& gives_up) = 0;
};

/// What the module fitmill-grpc gives.
struct Rpc {
  /// It runs on a thread of its own for each call, and may block or throw.
  using Handler = std::function<std::string(const std::string& request)>;

  /// Serves until the result is destroyed, which waits for the handlers. A call with another token
  /// is refused before it is read.
  std::shared_ptr<void> (*listen)(const std::string& address, const std::string& token,
                                  Handler handler);

  std::unique_ptr<RpcClient> (*connect)(std::span<const std::string> addresses,
                                        const std::string& token);
};

/// The first value of a request to a parameter server. The second is the caller's rank.
enum class Call : uint8_t {
  // For the Switchboard.
  kBeat,
  kPost,
  kCollect,
  kFail,
  kLeave,
  // For the model's part.
  kConfigure,
  kPutRows,
  kPutDense,
  kCountKeys,
  kStep,
  kLendRows,
  kTakeRows,
  kTakeDense,
};

/// A server's reply to a beat.
struct Pulse {
  bool has_evaluator = false;
  /// That the server has been sent.
  int signal = 0;
};

inline constexpr double kBeatSeconds = 0.25;

const Rpc& load_rpc();

}  // namespace fitmill::distribute
