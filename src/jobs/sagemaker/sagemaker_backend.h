#pragma once

#include "fitmill/jobs/backend.h"

namespace fitmill::jobs {

/// Runs a script as one of Amazon SageMaker's training jobs.
const Backend& sagemaker_backend();

}  // namespace fitmill::jobs
