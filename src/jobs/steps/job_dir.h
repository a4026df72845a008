#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace fitmill::jobs {

inline constexpr const char* kStepRecordName = "_fitmill_step.json";
inline constexpr const char* kSuccessName = "_SUCCESS";
inline constexpr const char* kSupersededName = "_superseded";

/// Checksums of the `code`, the `parameters` and the `inputs`.
using StepIdentity = std::map<std::string, std::string>;

/// What a job dir holds the work of. It is written before the job is submitted.
struct StepRecord {
  static constexpr int kFormat = 1;

  int format = kFormat;
  StepIdentity identity;
  /// The latest job, and where to ask about it.
  std::string job;
  std::string backend;
  std::string region;
  std::string project;
  std::string machine;
  std::string home;
  /// While old outputs are being moved aside, their new folder. There is then no identity or job.
  std::string moving_to;
};

/// What _SUCCESS holds.
struct StepResult {
  std::string job;
  std::string model_data;
  std::map<std::string, double> metrics;
};

/// The files of a step's job dir, on a disk or in a store. Whoever changes them holds its StepLock.
class JobDir {
 public:
  explicit JobDir(std::string uri) : uri_(std::move(uri)) {}

  [[nodiscard]] std::optional<StepRecord> record() const;
  void write(const StepRecord& record) const;

  /// Nothing, unless the job of `record` has been marked as a success.
  [[nodiscard]] std::optional<StepResult> result(const StepRecord& record) const;
  void write(const StepResult& result) const;

  /// The names of all that a job may have left, _SUCCESS first.
  [[nodiscard]] std::vector<std::string> outputs() const;

  /// Moves the outputs below _superseded, or finishes a move that was cut short.
  void set_aside(const StepRecord& old) const;

 private:
  std::string uri_;
};

}  // namespace fitmill::jobs
