#pragma once

#include "fitmill/jobs/plan.h"

namespace fitmill::jobs {

/// Runs a job on this machine: stages its hosts, starts and watches its processes, retries,
/// collects its outputs, and records how it went in its folder. The log goes to standard output.
///
/// This takes over the process, which must have one thread: its signals, its children and its log.
void run_agent(const Plan& plan);

/// The same for one machine of several, and one attempt. The first host's agent collects the
/// outputs and records the status. It returns false if the job has ended and not completed.
bool run_host_agent(Plan plan, const Station& station);

/// These find their station from what Slurm or Kubernetes tells them.
bool run_slurm_task(Plan plan, int64_t attempt);
bool run_pod();

}  // namespace fitmill::jobs
