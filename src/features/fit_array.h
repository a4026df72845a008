#pragma once

#include "fitmill/features/fit.h"

namespace fitmill {

/// Standardises each place of a vector by itself, and all of an image together.
ArrayEncoding fit_array(const Sample& sample, const FeatureOptions& options);

}  // namespace fitmill
