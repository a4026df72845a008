#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "fitmill/base/progress.h"

namespace fitmill::serve {

inline constexpr std::string_view kJson = "application/json";

struct Request {
  std::string method;
  std::string target;
  std::string host;
  std::string authorization;
  std::string content_type;
  std::string content_encoding;
  std::string accept;
  /// The Open Inference Protocol's length of the JSON, where binary data follows that.
  std::string json_length;
  std::string body;
};

struct Reply {
  int status = 200;
  std::string content_type;
  std::string body;
  std::optional<size_t> json_length;
  /// Of the model that answered, or 0.
  uint64_t version = 0;
};

/// What a request asks of a model, and so in which protocol.
enum class Verb : uint8_t { kNone, kInvoke, kPredict, kClassify, kRegress, kInfer };

class Version;

/// A request, on its way to a reply. Nothing here knows of a socket.
struct Exchange {
  Request request;
  Reply reply;
  Verb verb = Verb::kNone;
  /// Which keeps the model loaded until it has answered.
  std::shared_ptr<Version> version;
  /// Since the request was whole.
  Stopwatch clock;
  /// For a request that was queued. Called on another thread.
  std::function<void()> on_reply;

  /// Makes the reply `{"error": ...}`.
  void refuse(int status, std::string_view reason);
  /// With the status that suits the exception.
  void refuse(const std::exception_ptr& failure);
};

}  // namespace fitmill::serve
