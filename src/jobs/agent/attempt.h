#pragma once

#include "jobs/agent/interruptions.h"
#include "jobs/agent/reporter.h"

namespace fitmill::jobs {

enum class Outcome : uint8_t { kSucceeded, kFailed, kInterrupted };

// Each of these returns once all of its processes are gone. On a failure, the reporter's status
// says what failed.

/// Makes or finds the virtual environment that has the job's requirements.
Outcome install_requirements(const Plan& plan, Reporter& reporter, Interruptions& interruptions);

/// Stages the hosts afresh, and runs the job's processes.
Outcome run_attempt(const Plan& plan, Reporter& reporter, Interruptions& interruptions);

/// For a job that `has_remote_results`: makes sure of where they go, and fetches its checkpoints.
Outcome reach_stores(const Plan& plan, Reporter& reporter, Interruptions& interruptions);

/// Uploads those results, even if the job has been interrupted. Throws if it cannot.
void deliver(const Plan& plan, Reporter& reporter, Interruptions& interruptions);

}  // namespace fitmill::jobs
