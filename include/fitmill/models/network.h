#pragma once

#include <vector>

#include "fitmill/models/heads.h"
#include "fitmill/models/replica.h"

namespace fitmill {

/// All that turns encoded rows into predictions.
struct Network {
  Layout layout;
  /// Not in training mode.
  Replica replica;
  Table table;
  Heads heads;

  /// Gives `heads.width()` values for each row, and throws if one is not finite. Thread-safe, with
  /// an `input` for each thread to work in.
  void score(const Batch& batch, Input& input, std::vector<float>& predictions) const;
};

}  // namespace fitmill
