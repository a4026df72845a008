#pragma once

#include "fitmill/jobs/job.h"

namespace fitmill::jobs {

/// Reads a job's log as it grows, in bounded memory.
class LogReader {
 public:
  /// Throws if the job has no such host as the options name.
  LogReader(const JobRecord& job, LogOptions options);

  /// Gives `sink` what has been logged since the last call.
  void read(const LogSink& sink);

 private:
  [[nodiscard]] bool is_wanted(std::string_view line) const;

  const JobRecord& job_;
  LogOptions options_;
  uint64_t offset_ = 0;
};

}  // namespace fitmill::jobs
