#pragma once

#include <optional>

#include "fitmill/base/progress.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {

/// Where the agents of a job on several machines leave notices for each other, in one attempt. It
/// is a folder that they share, or that each has a copy of.
class Board {
 public:
  /// A host's address, which opens an attempt.
  static constexpr const char* kArrived = "arrived";
  /// Its ports, once its inputs are in place.
  static constexpr const char* kStaged = "staged";
  /// An Ending, once its workers have ended.
  static constexpr const char* kDone = "done";
  /// It has no process left, and its outputs are where the first host can collect them.
  static constexpr const char* kLeft = "left";
  /// In place of that: it wants another attempt, and has spent so many seconds.
  static constexpr const char* kAgain = "again";
  /// By rank: the variables through which a process joins MPI.
  static constexpr const char* kSeat = "seat";
  /// Where the folder is not shared: an archive of a host's outputs.
  static constexpr const char* kOutputs = "outputs";

  Board(const JobRecord& job, int64_t attempt)
      : folder_(JobFolder(job).board()), attempt_(attempt) {}

  [[nodiscard]] std::filesystem::path path_of(const char* kind, size_t number) const;

  /// The first of a kind and number stands.
  void post(const char* kind, size_t number, const nlohmann::json& notice = true);

  /// It looks at the folder at most ten times a second.
  std::optional<nlohmann::json> find(const char* kind, size_t number);
  bool has_all(const char* kind, size_t count);

 private:
  std::filesystem::path folder_;
  int64_t attempt_;
  std::map<std::filesystem::path, nlohmann::json> notices_;
  std::optional<Stopwatch> since_looked_;
};

enum class Outcome : uint8_t { kSucceeded, kFailed, kInterrupted };

/// How an attempt has gone on one host.
struct Ending {
  Outcome outcome = Outcome::kSucceeded;
  double time = 0;
  /// Its state is the verdict.
  JobStatus status;
};

void to_json(nlohmann::json& json, const Ending& ending);
void from_json(const nlohmann::json& json, Ending& ending);

}  // namespace fitmill::jobs
