// Calls of plain bytes over gRPC.

#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/generic/generic_stub_callback.h>
#include <grpcpp/grpcpp.h>

#include <condition_variable>
#include <deque>
#include <thread>

#include "distribute/rpc.h"
#include "fitmill/base/error.h"
#include "fitmill/base/module.h"
#include "fitmill/base/text.h"

namespace fitmill::distribute {
namespace {

constexpr const char* kMethod = "/fitmill.ParameterServer/Call";
constexpr const char* kTokenKey = "fitmill-token-bin";

grpc::ByteBuffer buffer_of(std::string bytes) {
  auto* const owned = new std::string(std::move(bytes));
  const grpc::Slice slice(
      owned->data(), owned->size(), [](void* text) { delete static_cast<std::string*>(text); },
      owned);
  return {&slice, 1};
}

std::string bytes_in(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  std::string bytes;
  if (!buffer.Dump(&slices).ok()) return bytes;
  bytes.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices)
    bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  return bytes;
}

// Its time does not tell how much of a guess is right.
bool is_same_secret(const grpc::string_ref& given, const std::string& secret) {
  if (given.size() != secret.size()) return false;
  int difference = 0;
  for (size_t i = 0; i < secret.size(); ++i) difference |= given.data()[i] ^ secret[i];
  return difference == 0;
}

class Answer final : public grpc::ServerGenericBidiReactor {
 public:
  Answer(const Rpc::Handler& handler, bool is_allowed) : handler_(handler) {
    is_allowed ? StartRead(&buffer_) : Finish({grpc::StatusCode::UNAUTHENTICATED, "wrong token"});
  }

  void OnReadDone(bool has_request) override {
    if (!has_request) return Finish(grpc::Status::CANCELLED);
    std::thread([this] {
      try {
        buffer_ = buffer_of(handler_(bytes_in(buffer_)));
      } catch (const std::exception& error) {
        return Finish({grpc::StatusCode::ABORTED, std::string(error.what()).substr(0, 1000)});
      }
      StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
    }).detach();
  }

  void OnDone() override { delete this; }

 private:
  const Rpc::Handler& handler_;
  grpc::ByteBuffer buffer_;
};

class Listener final : public grpc::CallbackGenericService {
 public:
  Listener(const std::string& address, std::string token, Rpc::Handler handler)
      : token_(std::move(token)), handler_(std::move(handler)) {
    server_ = grpc::ServerBuilder()
                  .AddListeningPort(address, grpc::InsecureServerCredentials())
                  .AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0)
                  .SetMaxReceiveMessageSize(-1)
                  .RegisterCallbackGenericService(this)
                  .BuildAndStart();
    if (!server_)
      throw Error("cannot listen on {}", printable(address))
          .with_hint("is the port in use?")
          .as_failure();
  }
  ~Listener() override {
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(2));
  }

  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    const auto given = context->client_metadata().find(kTokenKey);
    return new Answer(handler_, given != context->client_metadata().end() &&
                                    is_same_secret(given->second, token_));
  }

 private:
  std::string token_;
  Rpc::Handler handler_;
  std::unique_ptr<grpc::Server> server_;
};

Reply reply_of(const grpc::Status& status, const grpc::ByteBuffer& buffer) {
  using enum Reply::Status;
  if (status.ok()) return {kOk, bytes_in(buffer)};
  if (status.error_code() == grpc::StatusCode::UNAUTHENTICATED) return {kWrongToken};
  return {status.error_code() == grpc::StatusCode::ABORTED ? kHandlerFailed : kUnreachable,
          status.error_message()};
}

class Client final : public RpcClient {
 public:
  Client(std::span<const std::string> addresses, std::string token) : token_(std::move(token)) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    // A proxy would be shown the token, and a retry might apply a step twice.
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
    arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
    for (const std::string& address : addresses)
      stubs_.emplace_back(grpc::CreateCustomChannel("dns:///" + address,
                                                    grpc::InsecureChannelCredentials(), arguments));
  }

  std::vector<Reply> call(std::vector<std::string> requests,
                          const std::function<bool()>& gives_up) override {
    struct Pending {
      grpc::ClientContext context;
      grpc::ByteBuffer request;
      grpc::ByteBuffer response;
      grpc::Status status;
    };
    std::deque<Pending> calls(requests.size());
    std::mutex mutex;
    std::condition_variable ended;
    size_t left = requests.size() - std::ranges::count(requests, "");
    for (size_t i = 0; i < requests.size(); ++i) {
      if (requests[i].empty()) continue;
      Pending& pending = calls[i];
      pending.context.AddMetadata(kTokenKey, token_);
      pending.request = buffer_of(std::move(requests[i]));
      stubs_[i].UnaryCall(&pending.context, kMethod, {}, &pending.request, &pending.response,
                          [&](grpc::Status status) {
                            const std::scoped_lock lock(mutex);
                            pending.status = std::move(status);
                            if (--left == 0) ended.notify_one();
                          });
    }
    const auto has_ended = [&] {
      std::unique_lock lock(mutex);
      return ended.wait_for(lock, std::chrono::milliseconds(100), [&] { return left == 0; });
    };
    while (!has_ended()) {
      if (!gives_up()) continue;
      for (Pending& pending : calls) pending.context.TryCancel();
    }
    std::vector<Reply> replies;
    replies.reserve(calls.size());
    for (const Pending& pending : calls)
      replies.push_back(reply_of(pending.status, pending.response));
    return replies;
  }

 private:
  std::string token_;
  std::vector<grpc::GenericStubCallback> stubs_;
};

constexpr Rpc kRpc{[](const std::string& address, const std::string& token,
                      Rpc::Handler handler) -> std::shared_ptr<void> {
                     return std::make_shared<Listener>(address, token, std::move(handler));
                   },
                   [](std::span<const std::string> addresses,
                      const std::string& token) -> std::unique_ptr<RpcClient> {
                     return std::make_unique<Client>(addresses, token);
                   }};

}  // namespace
}  // namespace fitmill::distribute

const void* fitmill_module() { return &fitmill::distribute::kRpc; }
