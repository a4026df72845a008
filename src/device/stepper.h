#pragma once

#include <map>

#include "device/device_network.h"
#include "device/pass.h"

namespace fitmill::device {

/// Queues the training steps of a network on a device, and never waits for it. A step whose shape
/// has come before is replayed as a graph, if the model allows.
class Stepper {
 public:
  /// `state` has each parameter's optimizer state, to be copied. The first three must outlive it.
  Stepper(const Device& device, DeviceNetwork& network, const Layout& layout,
          const Blueprint& blueprint, const Heads& heads, Precision precision,
          std::span<const std::span<float>> state);

  /// Takes a step on the current stream, with the batch that `parcel` has sent to `sent`.
  void step(const Parcel& parcel, const at::Tensor& sent);

  /// Call it before the table moves, and after the last step has ended.
  void forget_graphs() { graphs_.clear(); }

  void copy_state_to(std::span<const std::span<float>> state) const;

 private:
  /// Each holds its step's memory.
  static constexpr size_t kMostGraphs = 16;

  /// Returns whether the same work would suit another batch of the shape.
  [[nodiscard]] bool run(const Shape& shape, Pass::Hints hints) const;
  [[nodiscard]] at::Tensor find_loss(const Packed& batch, const at::Tensor& logits) const;
  void update_parameters(const Packed& batch, std::span<const at::Tensor> gradients) const;

  const Device& device_;
  DeviceNetwork& network_;
  const Layout& layout_;
  Heads heads_;
  Precision precision_;
  /// In training mode, with the network's weights.
  Replica replica_;
  std::vector<at::Tensor> parameters_;
  std::vector<at::Tensor> state_;
  /// Of each head.
  std::vector<at::Tensor> offsets_;
  /// Where graphs find their batch.
  at::Tensor inbox_;
  /// Empty for a shape that has come once.
  std::map<Shape, std::function<void()>> graphs_;
};

}  // namespace fitmill::device
