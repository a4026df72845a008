#pragma once

#include "jobs/endpoints/folder.h"

namespace fitmill::jobs {

/// Copies all that a deployment needs into a new version's folder, and installs its script's
/// requirements. Returns the version's number.
uint64_t stage_version(const EndpointFolder& endpoint, const Deployment& deployment);

}  // namespace fitmill::jobs
