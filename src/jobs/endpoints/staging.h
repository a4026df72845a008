#pragma once

#include "jobs/endpoints/folder.h"

namespace fitmill::jobs {

/// `model`, with the job's archive, and what it leaves open of the job's script and interpreter.
/// Throws unless the job has a model to serve.
ModelSource model_of_job(const Job& job, ModelSource model);

/// Finds a model's script and its code, as those of a job on `backend` are found.
Plan plan_script(const EndpointFolder& endpoint, const std::string& origin,
                 const ModelSource& model, const char* backend);

/// Copies all that a deployment needs into a new version's folder, and installs its script's
/// requirements. Returns the version's number.
uint64_t stage_version(const EndpointFolder& endpoint, const Deployment& deployment);

}  // namespace fitmill::jobs
