#pragma once

#include "jobs/agent/attempt.h"

namespace fitmill::jobs {

/// Packs what the hosts left into archives in the job's output dir, and names those in `status`. A
/// job that failed has no model. Of files with one name, the first host's is packed. Throws if
/// the model cannot be, which then stays where it is.
void collect(const Plan& plan, Outcome outcome, JobStatus& status);

/// Removes what a job that has ended no longer needs: its inputs, and folders that stayed empty.
void clear_away(const Plan& plan);

}  // namespace fitmill::jobs
