#pragma once

#include <vector>

#include "fitmill/models/heads.h"
#include "fitmill/models/replica.h"

namespace fitmill {

/// A copy of a network's weights and table on a device.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  /// Gives them in the host's memory, and leaves `input` fit for `count_unseen`. Thread-safe.
  virtual at::Tensor logits(const Batch& batch, Input& input) const = 0;
};

/// All that turns encoded rows into predictions.
struct Network {
  Layout layout;
  /// Not in training mode.
  Replica replica;
  Table table;
  Heads heads;
  /// If there is one, it does the scoring.
  std::shared_ptr<const Accelerator> accelerator;
  /// If there is one, keys are looked up there, and `table` may hold only some of them.
  FarTable* far_table = nullptr;

  /// How many rows make a good batch to score, where `on_cpu` do so in a core's cache.
  [[nodiscard]] size_t rows_at_once(size_t on_cpu) const { return accelerator ? 4096 : on_cpu; }

  /// Gives `heads.width()` values for each row, and throws if one is not finite. Thread-safe, with
  /// an `input` for each thread to work in.
  void score(const Batch& batch, Input& input, std::vector<float>& predictions) const;
};

}  // namespace fitmill
