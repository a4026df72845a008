#include "jobs/cloud/http.h"

#include <curl/curl.h>

#include <random>
#include <thread>

#include "fitmill/base/text.h"

namespace fitmill::jobs {
namespace {

CURL* fresh_handle() {
  thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> kHandle(curl_easy_init(),
                                                                                 curl_easy_cleanup);
  curl_easy_reset(kHandle.get());
  return kHandle.get();
}

size_t append_to_string(char* bytes, size_t /*one*/, size_t count, void* text) {
  static_cast<std::string*>(text)->append(bytes, count);
  return count;
}

int64_t info_of(CURL* handle, CURLINFO what) {
  long value = 0;  // NOLINT(google-runtime-int): libcurl's type.
  curl_easy_getinfo(handle, what, &value);
  return value;
}

void set_request_options(CURL* handle, const HttpRequest& request) {
  curl_easy_setopt(handle, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  if (request.is_direct) {
    curl_easy_setopt(handle, CURLOPT_NOPROXY, "*");
  } else {
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, 10L);
    // SageMaker gives a model 60 s to answer.
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, 90L);
  }
  // If a connection that was kept open dies, libcurl sends the request again unasked.
  if (!request.is_repeatable) curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, 1L);
  if (const auto body = request.body) {
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS,
                     body->empty() ? "" : std::to_address(body->begin()));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body->size()));
  }
  if (request.aws_scope.empty()) return;
  curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, ("aws:amz:" + request.aws_scope).c_str());
  curl_easy_setopt(handle, CURLOPT_USERNAME, request.aws_key.c_str());
  curl_easy_setopt(handle, CURLOPT_PASSWORD, request.aws_secret.c_str());
}

}  // namespace

// AWS says so with a 400.
bool HttpReply::is_throttled() const {
  return status == 429 ||
         (status == 400 && (body.contains("ThrottlingException") || body.contains(">Throttling<") ||
                            header("x-amzn-errortype").starts_with("Throttling")));
}

std::string HttpReply::header(const std::string& name) const {
  return headers.contains(name) ? headers.at(name) : "";
}

nlohmann::json HttpReply::object() const {
  const auto value = nlohmann::json::parse(body, nullptr, false);
  return value.is_object() ? value : nlohmann::json::object();
}

HttpReply send_once(const HttpRequest& request) {
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> lines(nullptr, curl_slist_free_all);
  for (const std::string& line : request.headers)
    lines.reset(curl_slist_append(lines.release(), printable(line).c_str()));

  HttpReply reply;
  CURL* const handle = fresh_handle();
  set_request_options(handle, request);
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, lines.get());
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, append_to_string);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &reply.body);
  if (const CURLcode code = curl_easy_perform(handle); code != CURLE_OK) {
    return {.body = fmt::format("{}: {}", request.url, curl_easy_strerror(code)),
            .was_sent = info_of(handle, CURLINFO_REQUEST_SIZE) > 0};
  }
  reply.status = info_of(handle, CURLINFO_RESPONSE_CODE);
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(handle, CURLH_HEADER, -1, header)) != nullptr;)
    reply.headers[lowercase(header->name)] = header->value;
  return reply;
}

bool with_back_off(Patience patience, const std::function<bool()>& attempt) {
  std::random_device source;
  // So that clients which were throttled together do not come back together.
  std::uniform_real_distribution<double> jitter(0.75, 1.0);
  for (unsigned count = 1; !attempt(); ++count) {
    if (count == std::to_underlying(patience)) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(50 << count) * jitter(source));
  }
  return true;
}

HttpReply send_patiently(const HttpRequest& request, Patience patience) {
  HttpReply reply;
  with_back_off(patience, [&] {
    reply = send_once(request);
    if (reply.is_in_doubt()) return !request.is_repeatable;
    return reply.was_sent && !reply.is_throttled();
  });
  return reply;
}

Error error_of(const HttpReply& reply, std::string_view action, std::string_view reason) {
  Error error("{} failed{}: {}", action,
              reply.status == 0 ? "" : fmt::format(" with status {}", reply.status),
              printable((reason.empty() ? reply.body : reason).substr(0, 2000)));
  const bool blames_call = reply.status / 100 == 4 && !reply.is_throttled();
  return blames_call ? error : std::move(error).as_failure();
}

}  // namespace fitmill::jobs
