#pragma once

#include "fitmill/jobs/spec.h"

namespace fitmill::jobs {

/// The CustomJobSpec that a job starts from: that of its `vertex_config`, with the machines of its
/// worker pools. Gives the spec what it leaves open and the file says, and its count of instances.
nlohmann::json vertex_machines(JobSpec& spec);

/// The primary and the workers of some worker pools.
int64_t instances_in(const nlohmann::json& pools);

/// The spec's image, or else Google's for its framework and versions on the primary's machine.
std::string vertex_image(const JobSpec& spec, const nlohmann::json& pools);

}  // namespace fitmill::jobs
