#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fitmill/jobs/job.h"

namespace fitmill::jobs {

/// $FITMILL_HOME, or else `fitmill` in the XDG state folder.
std::filesystem::path default_home();

struct JobSummary {
  std::string name;
  State state = State::kStarting;
  std::string backend;
  std::string entry;
  double submitted = 0;
  double ended = 0;
};

enum class Outputs : uint8_t { kKeep, kPurge };

/// Submits and finds the jobs of one home folder. Any number of threads and processes may do so at
/// once. Failures throw Error.
class Client {
 public:
  explicit Client(const std::filesystem::path& home = default_home());

  /// Returns once the job is accepted. A spec with a mistake is refused, and leaves no trace.
  Job submit(JobSpec spec) const;  // NOLINT(*-nodiscard)

  /// Submits, waits, and throws unless the job completed.
  Job fit(JobSpec spec, const LogSink& sink = {}) const;  // NOLINT(*-nodiscard)

  /// Checks a spec as `submit` does, and describes what would run. Changes nothing.
  [[nodiscard]] nlohmann::json dry_run(JobSpec spec) const;

  /// Returns at once, whether or not the job has ended.
  [[nodiscard]] Job attach(const std::string& name) const;

  /// Attaches to the job of this home, or else to the one that the cloud `where.backend` has under
  /// this name in `where.region` and `where.project`, which this home knows from then on.
  [[nodiscard]] Job adopt(const std::string& name, const JobSpec& where) const;

  /// Newest first.
  [[nodiscard]] std::vector<JobSummary> list() const;

  /// Deletes the record, snapshot and log of a job that has ended. Purging also deletes its output
  /// dir, but never a folder outside that.
  void remove(const std::string& name, Outputs outputs = Outputs::kKeep) const;

 private:
  [[nodiscard]] Plan plan(JobSpec spec) const;

  std::filesystem::path home_;
};

}  // namespace fitmill::jobs
