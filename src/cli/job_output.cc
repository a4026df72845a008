#include "cli/job_output.h"

#include <fmt/chrono.h>

#include "fitmill/base/error.h"
#include "fitmill/base/json.h"
#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "fitmill/storage/uri.h"

namespace fitmill::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string local_time(double seconds) {
  const auto whole = static_cast<std::time_t>(seconds);
  std::tm parts{};
  return fmt::format("{:%F %T}", *localtime_r(&whole, &parts));
}

std::string duration(double start, double end) {
  const double seconds = std::max(0.0, (end > 0 ? end : jobs::time_now()) - start);
  const auto whole = static_cast<int64_t>(seconds);
  if (whole < 60) return fmt::format("{:.1f} s", seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

void add_row(Rows& rows, const std::string& title, const std::string& text) {
  if (!text.empty()) rows.push_back({printable(title), printable(text)});
}

void add_results(Rows& rows, const jobs::JobStatus& status) {
  for (const auto& [name, value] : status.metrics)
    add_row(rows, "metric " + name, fmt::to_string(value));
  add_row(rows, "model", status.model_data);
  add_row(rows, "output data", status.output_data);
  add_row(rows, "not packed", status.unpacked);
}

// What differs from a spec that sets nothing.
void add_spec(Rows& rows, const jobs::JobSpec& spec) {
  const nlohmann::json given = spec;
  const nlohmann::json blank = jobs::JobSpec();
  for (const auto& [key, value] : given.items()) {
    if (value != blank[key] && key != "name")
      add_row(rows, key, value.is_string() ? value.get<std::string>() : value.dump());
  }
}

}  // namespace

void print_json(const nlohmann::json& value, int indent) {
  fmt::println("{}", json_text(value, indent));
}

nlohmann::json as_json(const jobs::Job& job, const jobs::JobStatus& status) {
  nlohmann::json all = job.record();
  all.update(status);
  all["name"] = job.name();
  return all;
}

std::string describe(const jobs::Job& job, const jobs::JobStatus& status) {
  const jobs::JobRecord& record = job.record();
  Rows rows;
  add_row(rows, "reason", status.reason);
  add_row(rows, "submitted", local_time(record.submitted));
  add_row(rows, "time", duration(record.submitted, status.ended));
  if (record.spec.retries > 0)
    add_row(rows, "attempt", fmt::format("{} of {}", status.attempt, record.spec.retries + 1));
  add_results(rows, status);
  add_row(rows, "outputs", record.output_dir);
  if (is_remote(record.spec.checkpoint_dir)) {
    add_row(rows, "checkpoints", record.spec.checkpoint_dir);
  } else if (std::filesystem::exists(record.checkpoint_dir)) {
    add_row(rows, "checkpoints", record.checkpoint_dir);
  }
  add_row(rows, "job folder", record.folder);
  Rows spec;
  add_spec(spec, record.spec);
  std::string text = fmt::format("{}: {}{}\n{}\n\nSpec:\n{}", job.name(), name_of(status.state),
                                 status.phase.empty() ? "" : " (" + status.phase + ")",
                                 align_columns(rows), align_columns(spec));
  if (!status.log_tail.empty())
    text +=
        fmt::format("\n\nThe end of the log of {}:\n{}", status.failed_process, status.log_tail);
  return text;
}

void print_list(std::span<const jobs::JobSummary> jobs, bool json) {
  if (json) {
    auto list = nlohmann::json::array();
    for (const jobs::JobSummary& job : jobs) {
      auto& item = list.emplace_back();
      item["name"] = job.name;
      item["state"] = name_of(job.state);
      item["backend"] = job.backend;
      item["entry"] = job.entry;
      item["submitted"] = job.submitted;
      item["ended"] = job.ended;
    }
    return print_json(list);
  }
  if (jobs.empty()) return log::info("There are no jobs.");
  Rows rows{{"NAME", "STATE", "BACKEND", "SUBMITTED", "TIME", "ENTRY"}};
  for (const jobs::JobSummary& job : jobs) {
    rows.push_back({job.name, std::string(name_of(job.state)), job.backend,
                    local_time(job.submitted), duration(job.submitted, job.ended),
                    printable(job.entry)});
  }
  fmt::println("{}", align_columns(rows));
}

jobs::LogSink log_to(std::FILE* stream) {
  return [stream](std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stream) < text.size() || std::fflush(stream) != 0)
      throw Error::from_errno("write", "the log");
  };
}

void follow(const jobs::Job& job, const jobs::LogOptions& options, bool json) {
  const jobs::JobStatus status = job.wait(log_to(json ? stderr : stdout), options);
  if (json) print_json(as_json(job, status));
  Rows rows;
  add_results(rows, status);
  if (status.state == jobs::State::kCompleted)
    log::info("Job {} completed in {}{}", job.name(),
              duration(job.record().submitted, status.ended),
              status.model_data.empty() ? ", and saved nothing in SM_MODEL_DIR" : "");
  if (!rows.empty()) log::write(align_columns(rows));
  check_completed(job.name(), status);
}

}  // namespace fitmill::cli
