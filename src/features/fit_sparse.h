#pragma once

#include "fitmill/features/fit.h"

namespace fitmill {

/// How many fields libsvm or libffm rows have.
size_t count_sparse_fields(const Sample& sample, const FeatureOptions& options);

}  // namespace fitmill
