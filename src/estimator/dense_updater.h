#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <vector>

#include "fitmill/base/memory.h"
#include "fitmill/base/range.h"
#include "fitmill/kernels/optimizer.h"

namespace fitmill {

/// The optimizer for a module's parameters, which must outlive it.
class DenseUpdater {
 public:
  /// For each parameter, each shard's gradient.
  using Gradients = std::vector<std::vector<const float*>>;

  DenseUpdater(const std::vector<at::Tensor>& parameters, kernels::Optimizer optimizer);

  /// One of `parts` near-equal runs of the blocks that the weights are cut into.
  [[nodiscard]] Range share(size_t part, size_t parts) const {
    return nth_part(blocks_.size(), parts, part);
  }

  /// Updates some blocks. Others may be updated at the same time.
  void update(Range blocks, const Gradients& gradients, kernels::UpdateRule rule);

  /// Consecutive weights of one parameter.
  struct Piece {
    size_t parameter;
    size_t offset;
    std::span<float> weights;
  };
  [[nodiscard]] std::vector<Piece> pieces_of(Range blocks) const;
  /// The weights of some blocks, and their optimizer's state.
  [[nodiscard]] std::vector<std::span<float>> values_of(Range blocks) const;

  /// For each parameter, each of its states in turn.
  [[nodiscard]] std::span<const std::span<float>> state() const { return state_; }

 private:
  /// It is short enough to sum its gradients on the stack.
  struct Block : Piece {
    float* state;
    size_t state_stride;
    /// L2 is for matrices, not for biases and scales.
    bool decays;
  };

  Arena arena_;
  std::vector<std::span<float>> state_;
  std::vector<Block> blocks_;
};

}  // namespace fitmill
