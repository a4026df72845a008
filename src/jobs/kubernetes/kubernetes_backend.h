#pragma once

#include "fitmill/jobs/backend.h"

namespace fitmill::jobs {

/// Makes an Indexed Job through kubectl, with an agent in each pod. Files go through an object
/// store.
const Backend& kubernetes_backend();

}  // namespace fitmill::jobs
