#pragma once

#include "fitmill/jobs/plan.h"
#include "fitmill/jobs/status.h"

// Between Fitmill's jobs and the shapes of SageMaker's API.
namespace fitmill::jobs {

inline constexpr const char* kSourceArchive = "sourcedir.tar.gz";

/// Throws unless the spec has a role and an instance type, and all of a VPC or none.
void check_machines(const JobSpec& spec);

/// Adds the spec's VpcConfig to a request, if it has one.
void add_vpc(const JobSpec& spec, nlohmann::json& request);

/// Whether the entry is more than SageMaker's toolkit can start by itself.
bool needs_launcher(const Plan& plan);

/// The input of CreateTrainingJob. Its RoleArn is the role as it was given.
nlohmann::json training_request(const Plan& plan);

/// From the output of DescribeTrainingJob. Its `source_dir` is the URI of the code's archive.
JobSpec spec_of_training_job(const nlohmann::json& description);
JobStatus status_of_training_job(const nlohmann::json& description);

}  // namespace fitmill::jobs
