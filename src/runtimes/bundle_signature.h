#pragma once

#include "fitmill/bundle/predictor.h"
#include "fitmill/runtimes/signature.h"

namespace fitmill {

/// An input for each feature, or one for all of an array or a libsvm row. An output for each head.
Signature signature_of(const Predictor& model);

}  // namespace fitmill
