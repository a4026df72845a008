#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "fitmill/base/error.h"

namespace fitmill::jobs {

struct HttpRequest {
  std::string url;
  /// Each as `Name: value`.
  std::vector<std::string> headers;
  /// With one, this is a POST.
  std::optional<std::string_view> body;
  /// To sign with SigV4: `REGION:SERVICE`, and the access key with its secret.
  std::string aws_scope;
  std::string aws_key;
  std::string aws_secret;
  /// False if it would do harm for the server to act on it twice.
  bool is_repeatable = true;
  /// Whether the server is one of Fitmill's own, which gets no proxy and no time limit.
  bool is_direct = false;
};

struct HttpReply {
  /// 0 if no whole reply came, and then `body` says why.
  int64_t status = 0;
  std::string body;
  /// By name, in lower case.
  std::map<std::string, std::string> headers;
  /// False if the server cannot have seen the request.
  bool was_sent = true;

  [[nodiscard]] bool is_ok() const { return status / 100 == 2; }
  [[nodiscard]] bool is_throttled() const;
  /// Whether the server may have acted, although it did not say so.
  [[nodiscard]] bool is_in_doubt() const { return was_sent && (status == 0 || status >= 500); }
  [[nodiscard]] std::string header(const std::string& name) const;
  /// The body, or an empty object if that is not a JSON object.
  [[nodiscard]] nlohmann::json object() const;
};

/// Sends once. A thread keeps its connections open.
HttpReply send_once(const HttpRequest& request);

/// How many tries a request gets: few if it will soon be made again anyway, and more to look for
/// what may not be there.
enum class Patience : uint8_t { kPoll = 3, kSearch = 6, kFull = 8 };

/// Calls `attempt` until it returns true, after pauses that double. Tells whether it did.
bool with_back_off(Patience patience, const std::function<bool()>& attempt);

/// Tries again while the server is throttling or out of reach, and after a reply in doubt if the
/// request is repeatable. Returns the last reply.
HttpReply send_patiently(const HttpRequest& request, Patience patience);

/// The error for a reply that is not ok. It blames the call only if the server does.
Error error_of(const HttpReply& reply, std::string_view action, std::string_view reason);

}  // namespace fitmill::jobs
