#include "fitmill/jobs/status.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "fitmill/base/json.h"

namespace fitmill::jobs {
namespace {

constexpr std::array<std::string_view, 6> kStateNames{"starting",  "running", "stopping",
                                                      "completed", "failed",  "stopped"};

// The one list of the fields that are stored as they are.
void for_each_field(auto& status, const auto& visit) {
  visit("phase", status.phase);
  visit("attempt", status.attempt);
  visit("ended", status.ended);
  visit("agent", status.agent);
  visit("reason", status.reason);
  visit("failed_process", status.failed_process);
  visit("exit_code", status.exit_code);
  visit("log_tail", status.log_tail);
  visit("metrics", status.metrics);
  visit("model_data", status.model_data);
  visit("output_data", status.output_data);
  visit("unpacked", status.unpacked);
}

}  // namespace

std::string_view name_of(State state) { return kStateNames.at(static_cast<size_t>(state)); }

State state_named(std::string_view name) {
  const auto* const found = std::ranges::find(kStateNames, name);
  if (found == kStateNames.end()) throw Error("unknown job state {}", quote(name));
  return static_cast<State>(found - kStateNames.begin());
}

double time_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void to_json(nlohmann::json& json, const JobStatus& status) {
  json = {{"state", name_of(status.state)}};
  for_each_field(status, [&](const char* key, const auto& field) { json[key] = field; });
  // JSON has no NaN or infinity, which is just what a diverging loss is.
  for (auto& value : json["metrics"]) {
    if (const double number = value; !std::isfinite(number)) value = fmt::format("{}", number);
  }
}

void from_json(const nlohmann::json& json, JobStatus& status) {
  nlohmann::json fields = json;
  for (auto& value : fields.at("metrics")) {
    if (value.is_string()) value = parse<double>(value.get<std::string>()).value_or(NAN);
  }
  status.state = state_named(fields.at("state").get<std::string>());
  for_each_field(status, [&](const char* key, auto& field) { fields.at(key).get_to(field); });
}

}  // namespace fitmill::jobs
