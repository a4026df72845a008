#pragma once

#include <filesystem>

#include "fitmill/jobs/plan.h"

// A job's output dir is its alone. It holds the job's record, which is how purging knows that.
namespace fitmill::jobs {

/// It is local: outputs that are to be remote are gathered there first. Throws if the spec says
/// where the outputs go, and something is there.
std::filesystem::path choose_output_dir(const JobSpec& spec, const std::filesystem::path& home);

void claim_output_dir(const JobRecord& job);

/// Leaves a folder that has passed to another job or use.
void purge_output_dir(const JobRecord& job);

/// Whether a folder is some job's output dir.
bool is_output_dir(const std::filesystem::path& folder);

}  // namespace fitmill::jobs
