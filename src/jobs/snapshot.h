#pragma once

#include "fitmill/jobs/plan.h"
#include "jobs/tree.h"

namespace fitmill::jobs {

/// The code that a job takes with it: its source dir or else its entry, and its dependencies.
/// Throws if that is over the limits, or two parts have one name.
Tree list_snapshot(const Plan& plan);

/// Copies that into the job's folder.
void take_snapshot(const Plan& plan);

}  // namespace fitmill::jobs
