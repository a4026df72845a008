#pragma once

#include "fitmill/jobs/spec.h"

namespace fitmill::jobs {

/// As SageMaker has them. `owner` is such as "a job".
void check_name(const std::string& name, const char* owner);

/// Throws if a value is wrong in itself, or is over a limit. Looks at no file.
void check_values(JobSpec& spec);

/// Throws unless the processes that the spec asks for suit its distribution, which is not `auto`.
void check_distribution(const JobSpec& spec);

/// Warns of those of `keys` that the spec sets, since its back end has no use for them. Outside a
/// cloud, it also warns of the keys that only clouds have.
void note_unused(const JobSpec& spec, std::vector<const char*> keys);

/// Throws if the spec sets any of `keys`.
void refuse_unused(const JobSpec& spec, const std::vector<const char*>& keys);

/// Throws if an instance type asks for another machine than this one.
void check_runs_here(const std::string& instance_type);

}  // namespace fitmill::jobs
