#include "serve/service.h"

#include "fitmill/base/json.h"
#include "serve/protocols/protocol.h"

namespace fitmill::serve {
namespace {

using nlohmann::json;

std::string_view path_of(const Request& request) {
  return std::string_view(request.target).substr(0, request.target.find('?'));
}

bool is_health_check(std::string_view path) {
  return path == "/ping" || path == "/v2/health/live" || path == "/v2/health/ready";
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_word(std::string_view& path) {
  const std::string_view word = path.substr(0, path.find_first_of("/:"));
  path.remove_prefix(word.size());
  return word;
}

// In a time that does not tell how much of it is right.
bool is_token(std::string_view given, std::string_view token) {
  size_t difference = given.size() ^ token.size();
  for (size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<uint8_t>(given[i] ^ token[i % token.size()]);
  return difference == 0;
}

// A web page can point its own name at loopback, but a browser then sends that name.
bool is_local_name(std::string_view host) {
  if (host.starts_with('[')) return true;
  host = host.substr(0, host.find(':'));
  return host.find_first_not_of("0123456789.") == std::string_view::npos ||
         equal_ignoring_case(host, "localhost");
}

void expect_method(const Request& request, std::string_view method) {
  if (request.method != method && (request.method != "HEAD" || method != "GET"))
    throw Refusal(405, Error("this path takes {}", method));
}

void reply_with(Exchange& exchange, const json& value) {
  expect_method(exchange.request, "GET");
  exchange.reply.content_type = kJson;
  exchange.reply.body = json_text(value) + '\n';
}

void expect_ready(const Version* version) {
  if (version == nullptr || !version->is_ready())
    throw Refusal(503, Error("the model is not ready"));
}

}  // namespace

std::shared_ptr<Version> Service::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

// NOLINTNEXTLINE(bugprone-exception-escape): this is not the swap of two objects.
void Service::swap(uint64_t number, LoadedModel model) {
  auto version = std::make_shared<Version>(number, std::move(model), options_);
  {
    const std::scoped_lock lock(mutex_);
    std::swap(version, current_);
  }
  // Freed here, since that joins threads and unmaps memory, for which no request should wait.
  while (version.use_count() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

bool Service::admit(Exchange& exchange) const {
  const Request& request = exchange.request;
  const std::string_view credentials = request.authorization;
  if (is_health_check(path_of(request))) return true;
  if (options_.token.empty() && !is_local_name(request.host)) {
    exchange.refuse(403, "a server with no token answers only to localhost and to addresses");
  } else if (!options_.token.empty() &&
             !(equal_ignoring_case(credentials.substr(0, 7), "bearer ") &&
               is_token(trim(credentials.substr(7)), options_.token))) {
    exchange.refuse(401, "send the server's token, as Authorization: Bearer TOKEN");
  } else if (!request.content_encoding.empty() && request.content_encoding != "identity") {
    exchange.refuse(415, "send the body uncompressed");
  }
  return exchange.reply.status == 200;
}

void Service::route(Exchange& exchange) const try {
  std::string_view path = path_of(exchange.request);
  if (path == "/invocations") return route_prediction(Verb::kInvoke, current(), exchange);
  if (take_prefix(path, "/v1/models/")) return route_model(path, false, exchange);
  if (take_prefix(path, "/v2/models/")) return route_model(path, true, exchange);
  if (path == "/endpoints/" + options_.name + "/invocations")
    return route_prediction(Verb::kInvoke, current(), exchange);

  if (is_health_check(path)) {
    if (!path.ends_with("live")) expect_ready(current().get());
    reply_with(exchange, {{path.ends_with("live") ? "live" : "ready", true}});
  } else if (path == "/v2") {
    reply_with(exchange, {{"name", "fitmill"},
                          {"version", FITMILL_VERSION},
                          {"extensions", {"binary_tensor_data"}}});
  } else if (path == "/metrics") {
    expect_method(exchange.request, "GET");
    exchange.reply = {.content_type = "text/plain; version=0.0.4",
                      .body = statistics_.render(current().get())};
  } else {
    if (path.starts_with("/endpoints/")) exchange.verb = Verb::kInvoke;
    throw Refusal(404, Error("there is nothing at {}", quote(path))
                           .with_hint("POST rows to /invocations or /endpoints/{}/invocations",
                                      options_.name));
  }
} catch (const Error&) {
  exchange.refuse(std::current_exception());
}

void Service::route_model(std::string_view path, bool is_v2, Exchange& exchange) const {
  if (const std::string_view name = take_word(path); name != options_.name)
    throw Refusal(404, Error("the model here is {}, not {}", quote(options_.name), quote(name)));
  std::shared_ptr<Version> version = current();
  if (!version) expect_ready(nullptr);
  const uint64_t number = exchange.reply.version = version->number();
  if (take_prefix(path, "/versions/")) {
    if (const std::string_view asked = take_word(path); parse<uint64_t>(asked) != number)
      throw Refusal(404, Error("the version here is {}, not {}", number, quote(asked)));
  }
  if (path == (is_v2 ? "/infer" : ":predict"))
    return route_prediction(is_v2 ? Verb::kInfer : Verb::kPredict, std::move(version), exchange);
  if (!is_v2 && (path == ":classify" || path == ":regress"))
    return route_prediction(path == ":classify" ? Verb::kClassify : Verb::kRegress,
                            std::move(version), exchange);

  const Runtime* const runtime = version->runtime();
  const Signature* const signature = runtime != nullptr ? &runtime->signature() : nullptr;
  const std::string label = std::to_string(number);
  if (is_v2 && path.empty()) {
    json metadata = open_inference_metadata(signature);
    metadata.update({{"name", options_.name},
                     {"versions", {label}},
                     {"platform", runtime != nullptr ? runtime->platform() : "python"}});
    reply_with(exchange, metadata);
  } else if (is_v2 && path == "/ready") {
    expect_ready(version.get());
    reply_with(exchange, {{"name", options_.name}, {"ready", true}});
  } else if (path.empty()) {
    const json status{{"version", label},
                      {"state", version->is_ready() ? "AVAILABLE" : "LOADING"},
                      {"status", {{"error_code", "OK"}, {"error_message", ""}}}};
    reply_with(exchange, {{"model_version_status", json::array({status})}});
  } else if (!is_v2 && path == "/metadata") {
    reply_with(exchange, {{"model_spec",
                           {{"name", options_.name}, {"signature_name", ""}, {"version", label}}},
                          {"metadata", tf_serving_metadata(signature)}});
  } else {
    throw Refusal(404, Error("a model has no {}", quote(path)));
  }
}

void Service::route_prediction(Verb verb, std::shared_ptr<Version> version, Exchange& exchange) {
  exchange.verb = verb;
  expect_method(exchange.request, "POST");
  // A request waits for a script whose workers are being restarted.
  if (!version) expect_ready(nullptr);
  exchange.reply.version = version->number();
  exchange.version = std::move(version);
}

}  // namespace fitmill::serve
