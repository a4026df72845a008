#pragma once

#include "fitmill/jobs/backend.h"

namespace fitmill::jobs {

/// Submits with sbatch, whose srun starts an agent on each node. The nodes share the job's folder.
const Backend& slurm_backend();

}  // namespace fitmill::jobs
