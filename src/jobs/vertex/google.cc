#include "jobs/vertex/google.h"

#include <algorithm>

#include "fitmill/base/text.h"
#include "fitmill/storage/uri.h"
#include "jobs/cloud/cloud_backend.h"
#include "jobs/cloud/recent.h"
#include "jobs/cloud/scripts.h"
#include "jobs/scheduler.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

// The one word that gcloud prints, or nothing. Its remarks are among that, and have spaces.
std::string ask_gcloud(std::vector<std::string> arguments) {
  const auto program = find_program("gcloud", own_environment()["PATH"]);
  if (!program) return "";
  arguments.insert(arguments.begin(), *program);
  arguments.emplace_back("--quiet");
  for (const std::string& line : split(run_client(std::move(arguments)), '\n')) {
    if (!line.empty() && !line.contains(' ') && line != "(unset)") return line;
  }
  return "";
}

std::string access_token() {
  std::string token = own_environment()["CLOUDSDK_AUTH_ACCESS_TOKEN"];
  if (!token.empty()) return token;
  thread_local Recent<std::string> recent;
  try {
    return recent.get([] {
      std::string given = ask_gcloud({"auth", "print-access-token"});
      if (given.empty()) throw Error("gcloud is not on the PATH, or gave no token");
      return given;
    });
  } catch (const Error& error) {
    throw Error("there are no Google Cloud credentials: {}", error.what())
        .with_hint("run `gcloud auth login`, or set CLOUDSDK_AUTH_ACCESS_TOKEN");
  }
}

void settle_property(std::string& value, const char* key, const char* variable,
                     const char* property) {
  if (value.empty()) value = own_environment()[variable];
  if (value.empty()) value = ask_gcloud({"config", "get", property});
  if (value.empty()) {
    throw Error("the back end vertex needs a {}", key)
        .with_hint("add --{}, or run `gcloud config set {} VALUE`", key, property);
  }
  check_place(key, value);
}

std::string service_url(const char* variable, const std::string& host, const std::string& path) {
  const std::string given = own_environment()[variable];
  return below(given.empty() ? "https://" + host : given, path);
}

std::string percent_encoded(const std::string& text) {
  std::string encoded;
  for (const unsigned char c : text)
    encoded += std::isalnum(c) != 0 ? std::string(1, c) : fmt::format("%{:02X}", c);
  return encoded;
}

Error google_error(const HttpReply& reply, std::string_view action) {
  Error error = error_of(reply, action, reply.object().value("/error/message"_json_pointer, ""));
  if (reply.status != 401 && reply.status != 403) return error;
  return std::move(error).with_hint(
      "check that the Google Cloud credentials are current, and allow this in the project");
}

json google_result(const HttpReply& reply, std::string_view action) {
  if (!reply.is_ok()) throw google_error(reply, action);
  return reply.object();
}

// The items under `key` in all the pages that `ask` gives for a token. A page may have none.
json items_of_pages(const char* key, const auto& ask) {
  json items = json::array();
  std::string token;
  do {
    const json page = ask(token);
    for (const json& item : page.value(key, json::array())) items.push_back(item);
    token = page.value("nextPageToken", "");
  } while (!token.empty());
  return items;
}

}  // namespace

void settle_google_place(JobSpec& spec) {
  settle_property(spec.project, "project", "CLOUDSDK_CORE_PROJECT", "core/project");
  settle_property(spec.region, "region", "CLOUDSDK_AI_REGION", "ai/region");
}

std::string Google::vertex_url(const std::string& path) const {
  return service_url("CLOUDSDK_API_ENDPOINT_OVERRIDES_AIPLATFORM",
                     region_ + "-aiplatform.googleapis.com", "v1/" + path);
}

std::string Google::jobs_url() const {
  return vertex_url(fmt::format("projects/{}/locations/{}/customJobs", project_, region_));
}

HttpReply Google::send(const std::string& url, const json& body, bool is_repeatable) const {
  const std::string text = body.dump();
  HttpRequest request{.url = url,
                      .headers = {"Authorization: Bearer " + access_token()},
                      .is_repeatable = is_repeatable};
  if (!body.is_null()) {
    request.headers.emplace_back("Content-Type: application/json");
    request.body = text;
  }
  return send_patiently(request, patience_);
}

json Google::create_job(const json& job, std::string& doubt) const {
  const HttpReply reply = send(jobs_url(), job, false);
  if (!reply.is_in_doubt()) return google_result(reply, "CreateCustomJob");
  doubt = google_error(reply, "CreateCustomJob").what();
  return nullptr;
}

json Google::newest_job(const std::string& filter) const {
  const json jobs = items_of_pages("customJobs", [&](const std::string& token) {
    const std::string url =
        fmt::format("{}?filter={}{}", jobs_url(), percent_encoded(filter),
                    token.empty() ? "" : "&pageToken=" + percent_encoded(token));
    return google_result(send(url, nullptr), "ListCustomJobs");
  });
  const auto newest = std::ranges::max_element(
      jobs, {}, [](const json& job) { return time_in(job, "createTime"); });
  return newest == jobs.end() ? json() : *newest;
}

json Google::get_job(const std::string& name) const {
  const HttpReply reply = send(vertex_url(name), nullptr);
  const bool is_gone = reply.object().value("/error/status"_json_pointer, "") == "NOT_FOUND";
  return is_gone ? json() : google_result(reply, "GetCustomJob");
}

void Google::cancel_job(const std::string& name) const {
  google_result(send(vertex_url(name + ":cancel"), json::object()), "CancelCustomJob");
}

json Google::log_entries(const std::string& filter) const {
  const std::string url = service_url("CLOUDSDK_API_ENDPOINT_OVERRIDES_LOGGING",
                                      "logging.googleapis.com", "v2/entries:list");
  return items_of_pages("entries", [&](const std::string& token) {
    const json input{{"resourceNames", json::array({"projects/" + project_})},
                     {"filter", filter},
                     {"orderBy", "timestamp asc"},
                     {"pageSize", 1000},
                     {"pageToken", token}};
    return google_result(send(url, input), "ListLogEntries");
  });
}

}  // namespace fitmill::jobs
