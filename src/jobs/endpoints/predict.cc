#include <curl/curl.h>

#include "fitmill/base/text.h"
#include "jobs/endpoints/folder.h"

namespace fitmill::jobs {
namespace {

// One for each thread, which keeps its connection open.
CURL* fresh_handle() {
  thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> kHandle(curl_easy_init(),
                                                                                 curl_easy_cleanup);
  curl_easy_reset(kHandle.get());
  return kHandle.get();
}

std::string header_of(CURL* handle, const char* name) {
  curl_header* header = nullptr;
  return curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                   : "";
}

size_t append_to_string(char* bytes, size_t /*one*/, size_t count, void* text) {
  static_cast<std::string*>(text)->append(bytes, count);
  return count;
}

}  // namespace

Prediction Endpoint::predict(std::string_view body, const std::string& content_type,
                             const std::string& accept) const {
  const EndpointStatus now = status();
  // Its port may be another program's by now, which must not get the rows or the token.
  if (now.state != "serving") {
    throw Error("the endpoint {} is {}", quote(now.name), now.state)
        .with_hint("`fitmill endpoint update {}` starts one that is down", now.name)
        .as_failure();
  }
  std::vector<std::string> lines{"Content-Type: " + content_type, "Accept: " + accept};
  if (now.has_token)
    lines.push_back("Authorization: Bearer " + EndpointFolder(folder_).record().token);
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr, curl_slist_free_all);
  for (const std::string& line : lines)
    headers.reset(curl_slist_append(headers.release(), printable(line).c_str()));

  Prediction prediction;
  CURL* const handle = fresh_handle();
  curl_easy_setopt(handle, CURLOPT_URL, (now.url + "/invocations").c_str());
  curl_easy_setopt(handle, CURLOPT_NOPROXY, "*");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.empty() ? "" : std::to_address(body.begin()));
  curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, append_to_string);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &prediction.body);
  if (const CURLcode code = curl_easy_perform(handle); code != CURLE_OK)
    throw Error("{}: {}", now.url, curl_easy_strerror(code)).as_failure();

  long status = 0;  // NOLINT(google-runtime-int): libcurl's type.
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  if (status != 200) {
    const auto reply = nlohmann::json::parse(prediction.body, nullptr, false);
    const Error error("the endpoint answered {}: {}", status,
                      reply.is_object() ? reply.value("error", "") : quote(prediction.body));
    throw status >= 500 ? Error(error).as_failure() : error;
  }
  prediction.content_type = header_of(handle, "Content-Type");
  prediction.version = parse<uint64_t>(header_of(handle, "Fitmill-Model-Version")).value_or(0);
  return prediction;
}

}  // namespace fitmill::jobs
