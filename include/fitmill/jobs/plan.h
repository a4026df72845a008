#pragma once

#include <cstdint>
#include <filesystem>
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
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobRecord, spec, id, submitted, folder, output_dir,
                                   checkpoint_dir, model_dir)
NLOHMANN_DEFINE_DERIVED_TYPE_NON_INTRUSIVE(Plan, JobRecord, kind, entry, secrets, isolated)

}  // namespace fitmill::jobs
