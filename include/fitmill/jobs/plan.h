#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "fitmill/jobs/spec.h"

namespace fitmill::jobs {

/// What is known of a job from the moment that it is submitted.
struct JobRecord {
  /// With its name, absolute paths, and its secrets reduced to their names.
  JobSpec spec;
  /// Unlike the name, this is never used again.
  std::string id;
  double submitted = 0;
  /// The job's own, which holds the snapshot of its code and its log. It goes with the job.
  std::filesystem::path folder;
  /// These outlive the job.
  std::filesystem::path output_dir;
  std::filesystem::path checkpoint_dir;
  /// What the script gets as `--model_dir`, if anything.
  std::string model_dir;
};

enum class EntryKind : uint8_t { kEngine, kPython, kModule, kShell, kProgram };

/// Where one agent stands, in a job that has one on each machine.
struct Station {
  size_t host = 0;
  int64_t attempt = 1;
  /// How many earlier attempts its scheduler cut short. They do not count as failures.
  int64_t restarts = 0;
  /// Whether all machines see the job's folder, rather than a copy each.
  bool shares_files = false;
  /// The most that it may use, or 0.
  size_t cores = 0;
  /// An IP address on the network that joins the machines.
  std::string landmark;
};

/// A job that has been checked, and is ready for a back end. It holds secrets, so it is never
/// stored as it is.
struct Plan : JobRecord {
  EntryKind kind = EntryKind::kEngine;
  /// A module's name, a path in the snapshot, or the absolute path of a program outside it.
  std::string entry;
  /// The values of `spec.secrets`.
  Environment secrets;
  /// Whether each host has its own name and its own /opt/ml.
  bool isolated = false;
  /// Only in an agent that runs one machine of several.
  std::optional<Station> station;

  /// Whether this is the agent that speaks for the job.
  [[nodiscard]] bool leads() const { return !station || station->host == 0; }
  /// Whether this agent looks after the job's folder, or a copy of it.
  [[nodiscard]] bool tends_folder() const {
    return !station || station->host == 0 || !station->shares_files;
  }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobRecord, spec, id, submitted, folder, output_dir,
                                   checkpoint_dir, model_dir)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Station, host, attempt, restarts, shares_files, cores, landmark)
NLOHMANN_DEFINE_DERIVED_TYPE_NON_INTRUSIVE(Plan, JobRecord, kind, entry, secrets, isolated)

}  // namespace fitmill::jobs
