#pragma once

#include <string>
#include <vector>

#include "fitmill/jobs/backend.h"

namespace fitmill::jobs {

struct LogLine {
  double time = 0;
  /// Such as algo-2, or empty in a job that has one host.
  std::string host;
  std::string text;
};

/// What the clouds share: they are asked at a measured pace, and what they say is kept in the job's
/// folder. A receipt is whatever a cloud needs to find a job again.
class CloudBackend : public Backend {
 public:
  [[nodiscard]] bool shares_files() const final { return false; }
  [[nodiscard]] bool is_cloud() const final { return true; }
  [[nodiscard]] JobStatus status(const JobRecord& job) const final;
  void stop(const JobRecord& job, double grace) const final;
  [[nodiscard]] std::filesystem::path fetch_log(const JobRecord& job) const final;

 private:
  /// The receipt of a job whose submitter did not live to keep it, or null if it was not created.
  [[nodiscard]] virtual nlohmann::json trace(const JobRecord& job) const = 0;

  [[nodiscard]] virtual JobStatus look(const JobRecord& job,
                                       const nlohmann::json& receipt) const = 0;

  virtual void cancel(const JobRecord& job, const nlohmann::json& receipt) const = 0;

  /// The lines after `cursor`, which starts as an empty object and is moved past them.
  [[nodiscard]] virtual std::vector<LogLine> new_lines(const JobRecord& job,
                                                       const nlohmann::json& receipt,
                                                       nlohmann::json& cursor) const = 0;
};

/// The errors for a name that the cloud has already, and for a create whose outcome is not known.
Error name_taken(const JobSpec& spec);
Error creation_in_doubt(const JobSpec& spec, const Error& cause);

/// Seconds since 1970, from that number or from RFC 3339 text in UTC. 0 if there is no such key.
double time_in(const nlohmann::json& object, const char* key);

}  // namespace fitmill::jobs
