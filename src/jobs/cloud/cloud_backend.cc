#include "jobs/cloud/cloud_backend.h"

#include <algorithm>
#include <ctime>

#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "jobs/job_folder.h"
#include "jobs/scheduler.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

// A refusal is seen soon, and a long job stays far below the clouds' quotas.
double seconds_between_looks(const JobRecord& job) {
  return std::clamp((time_now() - job.submitted) / 10, 1.0, 10.0);
}

// A job goes on whether or not it can be seen, so whoever waits for it is told, and waits on.
void warn_once(const std::string& message) {
  thread_local std::set<std::string> told;
  if (told.insert(message).second) log::warn("{}", message);
}

std::string text_of_lines(std::vector<LogLine> lines) {
  std::ranges::stable_sort(lines, {}, &LogLine::time);
  std::string text;
  for (const LogLine& line : lines) {
    std::string_view rest = line.text;
    do {
      const std::string_view part = rest.substr(0, rest.find('\n'));
      text.append(line.host.empty() ? "" : "[" + line.host + "] ").append(part) += '\n';
      rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    } while (!rest.empty());
  }
  return text;
}

}  // namespace

JobStatus CloudBackend::status(const JobRecord& job) const {
  if (is_attended(JobFolder(job).log())) return unsubmitted_status(job);
  return recent_answer(job, "cloud", seconds_between_looks(job), [&](const json& last) -> json {
    JobStatus known = last.is_null() ? JobStatus() : last.get<JobStatus>();
    if (is_final(known.state)) return known;
    try {
      if (read_receipt(job).is_null()) write_receipt(job, trace(job));
      const json receipt = read_receipt(job);
      return receipt.is_null() ? unsubmitted_status(job) : look(job, receipt);
    } catch (const std::exception& error) {
      warn_once(fmt::format("the job {} is out of sight: {}", job.spec.name, error.what()));
      known.phase = fmt::format("out of sight: {}", error.what());
      return known;
    }
  });
}

void CloudBackend::stop(const JobRecord& job, double /*grace*/) const {
  const json receipt = read_receipt(job);
  if (receipt.is_null()) {
    throw Error("{} has not yet accepted the job {}", job.spec.backend, quote(job.spec.name))
        .with_hint("try again in a moment")
        .as_failure();
  }
  try {
    cancel(job, receipt);
  } catch (const Error&) {
    // It may have ended, or been stopped, since it was last seen.
    if (look(job, receipt).state < State::kStopping) throw;
  }
}

std::filesystem::path CloudBackend::fetch_log(const JobRecord& job) const {
  // A job's last lines may reach the cloud's log after its end, so from then on each call asks.
  const double seconds = is_final(status(job).state) ? 0 : seconds_between_looks(job);
  const json receipt = read_receipt(job);
  if (receipt.is_null()) return JobFolder(job).log();
  recent_answer(job, "cloud-log", seconds, [&](const json& last) {
    try {
      json cursor = last.is_null() ? json::object() : last;
      append_to_log(job, text_of_lines(new_lines(job, receipt, cursor)));
      return cursor;
    } catch (const std::exception& error) {
      warn_once(fmt::format("the log of {} is out of sight: {}", job.spec.name, error.what()));
      return last;
    }
  });
  return JobFolder(job).log();
}

Error name_taken(const JobSpec& spec) {
  return Error("{} has a job named {} already", spec.backend, quote(spec.name))
      .with_hint("choose another name, or follow it with `fitmill job attach {} --backend {}`",
                 spec.name, spec.backend);
}

Error creation_in_doubt(const JobSpec& spec, const Error& cause) {
  return Error("the job {} may or may not have been created: {}", quote(spec.name), cause.what())
      .with_hint("before you submit it anew, try `fitmill job attach {} --backend {} --region {}`",
                 spec.name, spec.backend, spec.region)
      .as_failure();
}

double time_in(const json& object, const char* key) {
  const json value = object.value(key, json(0));
  if (value.is_number()) return value;
  const std::string text = value;
  std::tm parts{};
  const char* const fraction = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (fraction == nullptr) throw Error("{} is not a time: {}", key, quote(text)).as_failure();
  const std::string_view rest = fraction;
  return static_cast<double>(timegm(&parts)) +
         parse<double>(rest.substr(0, rest.find_first_of("Z+"))).value_or(0);
}

}  // namespace fitmill::jobs
