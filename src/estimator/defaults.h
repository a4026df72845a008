#pragma once

#include "estimator/training_data.h"

namespace fitmill {

/// The processes that take rows, and the cores of each.
struct Workforce {
  size_t members = 1;
  size_t cores = 1;
};

/// Chooses the batch size and the shards, where they are left open, for an epoch of `rows`. That is
/// 0 for an input_fn.
void choose_batches(TrainOptions& train, uint64_t rows, Workforce workforce);

/// Chooses every other setting that is left open, but for the intervals, which may follow the run.
void choose_defaults(RunConfig& config, const TrainingData::Facts& data, bool has_validation);

/// The step at which a call that began at `call_step` ends, or Run::kOpenEnded.
uint64_t last_step_of(const TrainOptions& train, uint64_t call_step, uint64_t steps_per_epoch);

/// The first step after `step` that is due for validation.
uint64_t next_validation(const ValidationOptions& options, uint64_t step, uint64_t steps_per_epoch);

}  // namespace fitmill
