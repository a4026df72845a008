#pragma once

#include "fitmill/jobs/backend.h"

namespace fitmill::jobs {

/// Runs a script as one of Vertex AI's CustomJobs.
const Backend& vertex_backend();

}  // namespace fitmill::jobs
