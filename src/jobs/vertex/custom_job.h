#pragma once

#include "fitmill/jobs/plan.h"
#include "fitmill/jobs/status.h"

// Between Fitmill's jobs and Vertex AI's CustomJob.
namespace fitmill::jobs {

/// The label that holds a job's id, since Vertex AI lets any number of jobs have one name.
inline constexpr const char* kJobLabel = "fitmill-id";
inline constexpr const char* kCodeArchive = "code.tar.gz";

nlohmann::json custom_job(const Plan& plan);

/// If Fitmill made the job, the spec's `source_dir` is the URI of the code's archive.
JobSpec spec_of_custom_job(const nlohmann::json& job);
JobStatus status_of_custom_job(const nlohmann::json& job);

}  // namespace fitmill::jobs
