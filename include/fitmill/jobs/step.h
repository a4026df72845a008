#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "fitmill/jobs/client.h"

namespace fitmill::jobs {

/// Reaches the module as `--NAME=URI`. A name may come more than once.
struct StepInput {
  std::string name;
  std::string uri;
};

/// What a step of a workflow runs. docs/workflows.md explains each field.
struct StepSpec {
  /// Its entry is a module, such as `models.main`. Its name starts the name of each job.
  JobSpec job;
  /// The folder of the module's top package.
  std::string package_path;
  /// The step's own, local or remote. It reaches the module as `--job-dir`.
  std::string job_dir;
  std::vector<StepInput> inputs;
  /// Whether the inputs count as incomplete until their folders have a _SUCCESS.
  bool require_success = false;
};

enum class StepState : uint8_t {
  /// An input is missing or incomplete.
  kBlocked,
  kPending,
  /// The job dir holds the work of other code, parameters or inputs.
  kOutdated,
  kRunning,
  /// Its job was started from a home that this process cannot reach.
  kUnknown,
  kFailed,
  kCompleted,
};

std::string_view name_of(StepState state);

struct StepStatus {
  StepState state = StepState::kPending;
  std::string reason;
  /// The latest job, if there has been one.
  std::string job;
  /// These two are the job's, once the step has completed.
  std::string model_data;
  std::map<std::string, double> metrics;
};

void to_json(nlohmann::json& json, const StepStatus& status);

struct StepOptions {
  bool wait = true;
  /// Start afresh whatever the state, and stop a job that is running.
  bool force = false;
  /// Take a job that cannot be reached to have failed.
  bool take_over = false;
};

/// A job that runs once for each version of its code, parameters and inputs. All its state is in
/// its job dir, so any number of workers may run it at once. Failures throw Error.
class Step {
 public:
  explicit Step(StepSpec spec, const std::filesystem::path& home = default_home());

  /// Also writes _SUCCESS for a job that has completed with nobody waiting.
  [[nodiscard]] StepStatus status() const;

  /// Skips, attaches, resumes or starts, as the state calls for. If it waits, it throws unless the
  /// step completed.
  // NOLINTNEXTLINE(*-nodiscard)
  StepStatus run(const StepOptions& options = {}, const LogSink& sink = {}) const;

  /// As `Client::dry_run`, for the job that would be submitted.
  [[nodiscard]] nlohmann::json dry_run() const;

 private:
  std::filesystem::path home_;
  StepSpec spec_;
};

}  // namespace fitmill::jobs
