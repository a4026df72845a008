#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <vector>

#include "fitmill/base/memory.h"
#include "fitmill/kernels/optimizer.h"

namespace fitmill {

/// The optimizer for a module's parameters, which must outlive it.
class DenseUpdater {
 public:
  /// For each parameter, each shard's gradient.
  using Gradients = std::vector<std::vector<const float*>>;

  DenseUpdater(const std::vector<at::Tensor>& parameters, kernels::Optimizer optimizer);

  /// Updates one of `slices` near-equal parts of the weights. Slices may run at the same time.
  void update(size_t slice, size_t slices, const Gradients& gradients, kernels::UpdateRule rule);

  /// For each parameter, each of its states in turn.
  [[nodiscard]] std::span<const std::span<float>> state() const { return state_; }

 private:
  /// A run of one parameter's weights that is short enough to sum its gradients on the stack.
  struct Block {
    size_t parameter;
    size_t offset;
    std::span<float> weights;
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
