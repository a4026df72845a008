#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "fitmill/jobs/plan.h"
#include "fitmill/jobs/status.h"

namespace fitmill::jobs {

/// Takes a job's log, piece by piece.
using LogSink = std::function<void(std::string_view text)>;

struct LogOptions {
  /// Start this many lines from the end, rather than at the beginning.
  std::optional<size_t> tail;
  /// Only the output of this host, such as algo-2.
  std::string host;
};

/// A handle to a job, which does not keep it running or stop it. Thread-safe. Failures throw Error.
class Job {
 public:
  [[nodiscard]] const std::string& name() const { return record_.spec.name; }
  [[nodiscard]] const JobSpec& spec() const { return record_.spec; }
  [[nodiscard]] const JobRecord& record() const { return record_; }

  [[nodiscard]] JobStatus status() const;

  /// Gives `sink` what has been logged so far.
  void read_log(const LogSink& sink, const LogOptions& options = {}) const;

  /// Returns when the job has ended, however it did. `sink` gets the log as it grows.
  // NOLINTNEXTLINE(*-nodiscard)
  JobStatus wait(const LogSink& sink = {}, const LogOptions& options = {}) const;

  /// Has its processes sent SIGTERM, and SIGKILL after `grace` seconds, or else the spec's. Does
  /// not wait, and is harmless on a job that has ended.
  void stop(std::optional<double> grace = {}) const;

 private:
  friend class Client;
  Job(std::filesystem::path home, JobRecord record);

  std::filesystem::path home_;
  JobRecord record_;
};

/// Throws a failure that gives the reason and the end of the log, unless the job completed.
void check_completed(const std::string& name, const JobStatus& status);

}  // namespace fitmill::jobs
