#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "fitmill/jobs/plan.h"
#include "fitmill/jobs/status.h"

namespace fitmill::jobs {

/// A job as its back end describes it.
struct FoundJob {
  JobSpec spec;
  double submitted = 0;
  /// What the back end would have kept, had the job been submitted from here.
  nlohmann::json receipt;
};

/// A place where jobs run. A job outlives the process that submitted it, and any process may ask
/// about it. Failures throw Error.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Whether a job sees the files and programs of the machine that submits it.
  [[nodiscard]] virtual bool shares_files() const { return true; }

  /// Whether a job runs in a cloud's own containers, with no agent of Fitmill's.
  [[nodiscard]] virtual bool is_cloud() const { return false; }

  /// A job that may have been submitted from anywhere. Only a cloud knows of such.
  [[nodiscard]] virtual std::optional<FoundJob> find(const std::string& /*name*/,
                                                     const JobSpec& /*where*/) const {
    return std::nullopt;
  }

  /// Settles what depends on the back end, without side effects. Throws if the job asks for
  /// something that it lacks.
  virtual void complete(Plan& plan) const = 0;

  /// What would be run, for a dry run.
  [[nodiscard]] virtual nlohmann::json describe(const Plan& plan) const = 0;

  /// Returns once the job is accepted. Its folder holds the snapshot by then.
  virtual void submit(const Plan& plan) const = 0;

  [[nodiscard]] virtual JobStatus status(const JobRecord& job) const = 0;

  /// Asks the job to stop within `grace` seconds, and does not wait.
  virtual void stop(const JobRecord& job, double grace) const = 0;

  /// A file on this machine, only ever appended to, with what the job has logged so far.
  [[nodiscard]] virtual std::filesystem::path fetch_log(const JobRecord& job) const = 0;

  /// By name, folders on this machine that hold the job's event files so far. The files may end in
  /// the middle of a record.
  [[nodiscard]] virtual std::map<std::string, std::filesystem::path> fetch_events(
      const JobRecord& job) const = 0;
};

/// Throws if there is none of this name.
const Backend& backend_named(const std::string& name);

}  // namespace fitmill::jobs
