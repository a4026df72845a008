#pragma once

#include "device/kernels/portable.h"
#include "fitmill/kernels/optimizer.h"

// What changes from step to step is read from the device's memory, so that a graph can be replayed.
namespace fitmill::device {

/// How things stand, on the device.
struct Tally {
  /// Of the present step. Once it is not finite it stays so, and no weight changes again.
  double loss = 0;
  /// The table's, and what it had before the present step.
  int32_t rows = 0;
  int32_t old_rows = 0;

  [[nodiscard]] FITMILL_PORTABLE bool is_broken() const { return !std::isfinite(loss); }
};

/// What the host sends with a batch.
struct StepFacts {
  /// As `without_bias` leaves them.
  kernels::UpdateRule table_rule;
  kernels::UpdateRule dense_rule;
  uint64_t noise_seed = 0;
  /// The table's, before the step.
  float clock = 0;
  float loss_scale = 0;
  /// The keys in the batch, which may have room for more.
  int64_t entries = 0;
  /// Pinned memory, for the tally after the step.
  Tally* report = nullptr;
};

struct EndStep {
  const StepFacts* step;
  Tally* tally;

  [[nodiscard]] static Grid grid() { return {1, 1}; }
  FITMILL_PORTABLE void operator()(int64_t /*row*/, int /*column*/) const {
    *step->report = *tally;
    tally->old_rows = tally->rows;
    if (!tally->is_broken()) tally->loss = 0;
  }
};

}  // namespace fitmill::device
