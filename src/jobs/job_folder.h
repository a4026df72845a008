#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "fitmill/base/descriptor.h"
#include "fitmill/jobs/plan.h"
#include "fitmill/jobs/status.h"

namespace fitmill::jobs {

/// Every process of a job has its id in this variable.
inline constexpr const char* kJobIdVariable = "FITMILL_JOB_ID";

/// The files through which a job's submitter, its agent and those who ask about it meet.
class JobFolder {
 public:
  explicit JobFolder(const JobRecord& job) : path_(job.folder) {}
  JobFolder(const std::filesystem::path& home, const std::string& name)
      : path_(home / "jobs" / name) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path home() const { return path_.parent_path().parent_path(); }
  [[nodiscard]] std::filesystem::path snapshot() const { return path_ / "code"; }
  [[nodiscard]] std::filesystem::path log() const { return path_ / "log"; }
  /// Holds each host's /opt/ml.
  [[nodiscard]] std::filesystem::path hosts() const { return path_ / "hosts"; }
  /// See Board.
  [[nodiscard]] std::filesystem::path board() const { return path_ / "board"; }
  /// For what lasts one attempt.
  [[nodiscard]] std::filesystem::path scratch() const { return path_ / "scratch"; }
  /// Holds the files of src/jobs/python, and nothing else that could be imported.
  [[nodiscard]] std::filesystem::path helpers() const { return path_ / "python"; }
  /// A link to the virtual environment that has the job's requirements.
  [[nodiscard]] std::filesystem::path environment() const { return path_ / "environment"; }

  void write_status(const JobStatus& status) const;
  /// Nothing if there is none, or a crash of the machine has garbled it.
  [[nodiscard]] std::optional<JobStatus> read_status() const;

  void request_stop(double grace) const;
  /// The grace of the latest request, if there has been one.
  [[nodiscard]] std::optional<double> requested_stop() const;

 private:
  std::filesystem::path path_;
};

/// Opens a log for appending. It counts as attended while any process has a descriptor that came
/// from here, which the kernel sees to however they end.
Descriptor attend(const std::filesystem::path& log);
bool is_attended(const std::filesystem::path& log);

void make_home(const std::filesystem::path& home);

/// Writes a small file that need not survive a crash of the machine, and so waits for no disk.
void write_quickly(const std::filesystem::path& path, std::string_view bytes);

}  // namespace fitmill::jobs
