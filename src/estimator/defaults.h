#pragma once

#include "estimator/survey.h"
#include "fitmill/estimator/config.h"

namespace fitmill {

/// `config`, with a value chosen for each setting that it leaves at 0, but for `valid.every_steps`.
Config with_defaults(Config config, const Survey& data, bool has_validation);

/// Whether the model is due for validation once `steps` steps have run.
bool is_validation_due(const ValidationOptions& options, uint64_t steps, uint64_t steps_per_epoch);

}  // namespace fitmill
