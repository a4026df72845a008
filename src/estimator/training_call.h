#pragma once

#include "fitmill/estimator/estimator.h"

namespace fitmill {

/// One call of `Estimator::train`: finds where to start from, opens the data, and runs.
TrainReport run_training(const RunConfig& config, const ModelFn& model_fn, const Data& data,
                         const Data& valid, const Hooks& hooks);

}  // namespace fitmill
