#pragma once

#include "jobs/agent/interruptions.h"
#include "jobs/agent/reporter.h"

namespace fitmill::jobs {

/// With the verdict and the reason that an outcome comes to.
Ending ending_of(Outcome outcome, Reporter& reporter, Interruptions& interruptions);

// Each of these returns once all of its processes are gone. On a failure, the reporter's status
// says what failed.

/// Makes or finds the virtual environment that has the job's requirements.
Outcome install_requirements(const Plan& plan, Reporter& reporter, Interruptions& interruptions);

/// Stages this machine's hosts afresh, and runs their processes. On a cluster, it keeps in step
/// with the other machines through `board`.
Outcome run_attempt(const Plan& plan, Reporter& reporter, Interruptions& interruptions,
                    Board* board = nullptr);

/// After an attempt that has had `outcome`, gets the model of an engine whose model dir is remote.
Outcome fetch_remote_model(const Plan& plan, Outcome outcome, Reporter& reporter,
                           Interruptions& interruptions);

/// For a job that `has_remote_results`: makes sure of where they go, and fetches its checkpoints.
Outcome reach_stores(const Plan& plan, Reporter& reporter, Interruptions& interruptions);

/// Uploads those results, even if the job has been interrupted. Throws if it cannot.
void deliver(const Plan& plan, Reporter& reporter, Interruptions& interruptions);

}  // namespace fitmill::jobs
