#include "fitmill/jobs/step.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <climits>

#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/backend.h"
#include "jobs/job_folder.h"
#include "jobs/steps/recipe.h"
#include "jobs/steps/step_lock.h"
#include "jobs/store.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// How the job of a record stands, whatever the step's identity is now.
struct Standing {
  StepStatus status;
  /// While it is running.
  std::optional<Job> job;
};

std::string this_machine() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

StepStatus status_of_result(const StepResult& result) {
  return {StepState::kCompleted, "", result.job, result.model_data, result.metrics};
}

Standing standing_of_job(const JobDir& dir, const Job& job) {
  const JobStatus status = job.status();
  if (!is_final(status.state)) return {{StepState::kRunning, status.phase, job.name()}, job};
  if (status.state != State::kCompleted) return {{StepState::kFailed, status.reason, job.name()}};
  const StepResult result{job.name(), status.model_data, status.metrics};
  dir.write(result);
  return {status_of_result(result)};
}

// The caller holds the lock, so a job that is not to be found is not about to be submitted.
Standing standing_of(const JobDir& dir, const StepRecord& record, const fs::path& home) {
  if (record.job.empty()) return {};
  if (const auto result = dir.result(record)) return {status_of_result(*result)};
  if (const Backend& backend = backend_named(record.backend); backend.is_cloud()) {
    const JobSpec where{
        .backend = record.backend, .region = record.region, .project = record.project};
    if (Store::open(home).find(record.job) || backend.find(record.job, where))
      return standing_of_job(dir, Client(home).adopt(record.job, where));
  } else {
    const bool can_reach = access(record.home.c_str(), R_OK | W_OK | X_OK) == 0;
    if (can_reach && Store::open(record.home).find(record.job))
      return standing_of_job(dir, Client(record.home).attach(record.job));
    // Another machine may have a folder of its own at the same path.
    if (!can_reach || record.machine != this_machine()) {
      return {{StepState::kUnknown,
               fmt::format("it was started from {} on {}, which cannot be reached from here",
                           printable(record.home), printable(record.machine)),
               record.job}};
    }
  }
  return {{StepState::kFailed, "it was never submitted, or has been deleted", record.job}};
}

// Such as "the code and the inputs changed". Empty if nothing did.
std::string changes_since(const StepRecord& record, const StepIdentity& identity) {
  if (record.identity.empty()) return "the earlier outputs are being moved aside";
  std::vector<std::string> parts;
  for (const auto& [part, checksum] : identity) {
    if (!record.identity.contains(part) || record.identity.at(part) != checksum)
      parts.push_back(part);
  }
  return parts.empty() ? "" : fmt::format("the {} changed", fmt::join(parts, " and the "));
}

// Needs no lock, so a finished step can be checked by those who may only read it.
std::optional<StepStatus> status_if_done(const JobDir& dir, const StepIdentity& identity) {
  const std::optional<StepRecord> record = dir.record();
  if (!record || record->identity != identity) return std::nullopt;
  return dir.result(*record).transform(status_of_result);
}

Job submit_step(const StepSpec& step, const StepIdentity& identity, const fs::path& home) {
  const JobDir dir(step.job_dir);
  const JobSpec job = job_of_step(step);
  make_home(home);
  const bool is_cloud = backend_named(job.backend).is_cloud();
  // Another worker may default to another region, so the record has the one that is settled on.
  const JobSpec place = is_cloud ? Client(home).dry_run(job).at("spec").get<JobSpec>() : job;
  dir.write(StepRecord{.identity = identity,
                       .job = job.name,
                       .backend = job.backend,
                       .region = place.region,
                       .project = place.project,
                       .machine = this_machine(),
                       .home = home});
  try {
    return Client(home).submit(job);
  } catch (const Error&) {
    // A cloud may have taken the job though its answer was lost.
    if (!is_cloud) dir.write(StepRecord{.identity = identity});
    throw;
  }
}

// Leaves the step completed or running. The caller holds the lock.
Standing advance_step(const StepSpec& step, const StepIdentity& identity,
                      const StepOptions& options, const fs::path& home) {
  const JobDir dir(step.job_dir);
  const std::optional<StepRecord> found = dir.record();
  if (!found && !options.force && !dir.outputs().empty()) {
    throw Error(Location{step.job_dir}, "this holds files that no step made")
        .with_hint("choose an empty job dir, or force the step, which moves them to {}",
                   kSupersededName);
  }
  const StepRecord record = found.value_or(StepRecord{.identity = identity});
  Standing now = standing_of(dir, record, home);
  if (now.status.state == StepState::kUnknown && !options.take_over) {
    throw Error("the job {} may be running: {}", quote(record.job), now.status.reason)
        .with_hint("share FITMILL_HOME among the workers, or if the job has ended, take it over")
        .as_failure();
  }

  if (const std::string changes = changes_since(record, identity);
      options.force || !changes.empty()) {
    if (now.job && !options.force) {
      throw Error("{}, but the job {} is still running", changes, quote(record.job))
          .with_hint("wait for it or stop it, or force the step")
          .as_failure();
    }
    // A mistake in the spec must not cost the job or the outputs that are there.
    (void)Client(home).dry_run(job_of_step(step));
    if (!changes.empty()) log::info("Starting afresh: {}", changes);
    if (now.job) {
      now.job->stop();
      now.job->wait();
    }
    dir.set_aside(record);
  } else if (now.job || now.status.state == StepState::kCompleted) {
    if (now.job) log::info("Attaching to {}", record.job);
    return now;
  } else if (!record.job.empty()) {
    log::info("Resuming after {}: {}", printable(record.job), printable(now.status.reason));
  }
  const Job job = submit_step(step, identity, home);
  log::info("Submitted {}", job.name());
  return {{.state = StepState::kRunning, .job = job.name()}, job};
}

}  // namespace

std::string_view name_of(StepState state) {
  constexpr std::array kNames{"blocked", "pending", "outdated", "running",
                              "unknown", "failed",  "completed"};
  return kNames.at(std::to_underlying(state));
}

void to_json(nlohmann::json& json, const StepStatus& status) {
  json["state"] = name_of(status.state);
  json["reason"] = status.reason;
  json["job"] = status.job;
  json["model_data"] = status.model_data;
  json["metrics"] = status.metrics;
}

Step::Step(StepSpec spec, const fs::path& home)
    : home_(fs::absolute(home).lexically_normal()), spec_(settle_step(std::move(spec), home_)) {}

StepStatus Step::status() const {
  std::string inputs;
  try {
    inputs = checksum_of_inputs(spec_);
  } catch (const Error& error) {
    if (error.is_failure()) throw;
    return {StepState::kBlocked, error.what()};
  }
  const StepIdentity identity = identify_step(spec_, inputs, home_);
  const JobDir dir(spec_.job_dir);
  if (auto done = status_if_done(dir, identity)) return std::move(*done);
  if (!dir.record()) return {};

  const StepLock lock(spec_.job_dir);
  const StepRecord record = dir.record().value_or(StepRecord{.identity = identity});
  const std::string changes = changes_since(record, identity);
  if (!changes.empty()) return {StepState::kOutdated, changes, record.job};
  return standing_of(dir, record, home_).status;
}

StepStatus Step::run(const StepOptions& options, const LogSink& sink) const {
  const StepIdentity identity = identify_step(spec_, checksum_of_inputs(spec_), home_);
  const JobDir dir(spec_.job_dir);
  if (auto done = options.force ? std::nullopt : status_if_done(dir, identity))
    return std::move(*done);
  const Standing now = [&] {
    const StepLock lock(spec_.job_dir);
    return advance_step(spec_, identity, options, home_);
  }();
  if (!now.job || !options.wait) return now.status;

  const Job& job = *now.job;
  check_completed(job.name(), job.wait(sink));
  const StepLock lock(spec_.job_dir);
  const StepRecord record = dir.record().value_or(StepRecord());
  if (record.job != job.name()) {
    throw Error(Location{spec_.job_dir}, "the step was started afresh while {} ran",
                quote(job.name()))
        .as_failure();
  }
  return standing_of(dir, record, home_).status;
}

nlohmann::json Step::dry_run() const { return Client(home_).dry_run(job_of_step(spec_)); }

}  // namespace fitmill::jobs
