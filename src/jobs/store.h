#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "fitmill/jobs/client.h"
#include "jobs/database.h"

namespace fitmill::jobs {

/// The jobs of a home folder, in SQLite. A job's status is stored only once it is final: until then
/// its back end knows best.
class Store {
 public:
  /// Opens the store to read or change the jobs that it has. If there is none, none is made.
  static Store open(const std::filesystem::path& home);
  static Store create(const std::filesystem::path& home);

  /// Throws if a job has this name.
  void check_unused(const std::string& name) const;

  /// Runs `prepare` once the name is known to be free, and before anyone can see the job.
  void add(const JobRecord& job, const std::function<void()>& prepare) const;

  [[nodiscard]] std::optional<JobRecord> find(const std::string& name) const;

  /// Those that have no final status yet.
  [[nodiscard]] std::vector<JobRecord> unsettled() const;

  /// Newest first. Those that have no final status show as starting.
  [[nodiscard]] std::vector<JobSummary> summaries() const;

  /// Throws if the job has been deleted.
  [[nodiscard]] std::optional<JobStatus> final_status(const JobRecord& job) const;

  /// Asks the jobs' back ends how they are, and stores each status that is final.
  std::vector<JobStatus> refresh(std::span<const JobRecord> jobs) const;  // NOLINT(*-nodiscard)

  /// Runs `clear` if the job is still there, while no other can take its name, and forgets it.
  void remove(const JobRecord& job, const std::function<void()>& clear) const;

 private:
  Store(std::filesystem::path home, const std::filesystem::path& file);

  void settle(const JobRecord& job, const JobStatus& status) const;
  [[nodiscard]] JobRecord record_from(const std::string& text) const;

  std::filesystem::path home_;
  Database database_;
};

}  // namespace fitmill::jobs
