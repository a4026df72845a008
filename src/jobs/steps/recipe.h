#pragma once

#include "fitmill/jobs/step.h"
#include "jobs/steps/job_dir.h"

// What a step's spec comes to: a job, and an identity.
namespace fitmill::jobs {

/// With absolute paths, and its package among the job's code. Throws if it has a mistake.
StepSpec settle_step(StepSpec step, const std::filesystem::path& home);

/// The job of a settled step, under a new name.
JobSpec job_of_step(const StepSpec& step);

/// A checksum of the inputs' listing. Throws if one is missing or incomplete.
std::string checksum_of_inputs(const StepSpec& step);

/// Leaves out where the job runs and on how much, so that a retry with more memory resumes.
StepIdentity identify_step(const StepSpec& step, const std::string& inputs,
                           const std::filesystem::path& home);

}  // namespace fitmill::jobs
