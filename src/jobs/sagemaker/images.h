#pragma once

#include "fitmill/jobs/spec.h"

namespace fitmill::jobs {

enum class ImageUse : uint8_t { kTraining, kInference };

/// The spec's image, or else AWS's for its framework, versions, instance type and region.
std::string sagemaker_image(const JobSpec& spec, ImageUse use);

/// If the spec's image is one of AWS's, sets the framework and versions that its name gives.
void read_image_name(JobSpec& spec);

}  // namespace fitmill::jobs
