#pragma once

#include "device/device_table.h"
#include "fitmill/models/replica.h"
#include "models/device_operations.h"

namespace fitmill::device {

/// One batch's way through a model on a device, and back.
class Pass final : public DeviceOperations {
 public:
  /// What only the host knows of a batch.
  struct Hints {
    /// Its `Packed::starts`, in the host's memory.
    const uint32_t* starts = nullptr;
    uint64_t noise_seed = 0;
  };

  /// `vectors` are a lookup's. `device` and `batch` must outlive it.
  Pass(const Device& device, Precision precision, const Packed& batch, Hints hints,
       std::vector<at::Tensor> vectors);

  /// The logits, as floats.
  at::Tensor forward(const Replica& replica);

  /// Returns the contiguous gradients of `parameters`, and then those of the vectors.
  std::vector<at::Tensor> backward(const at::Tensor& logits, const at::Tensor& logit_gradients,
                                   std::vector<at::Tensor> parameters);

  /// Whether its work so far would suit any batch of this shape.
  [[nodiscard]] bool is_replayable() const { return is_replayable_; }

  at::Tensor pool(size_t embedding, kernels::Pooling pooling, const at::Tensor& extra) override;
  at::Tensor factorize(size_t embedding, int64_t columns) override;
  Items items(size_t embedding, size_t field) override;
  at::Tensor dense(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                   Activation activation) override;
  at::Tensor dropout(const at::Tensor& x, float rate, uint64_t seed) override;
  at::Tensor pairwise_dots(const at::Tensor& x, int64_t width) override;

 private:
  /// Uninitialised, with each row on a boundary of 16 bytes, which fast products need.
  [[nodiscard]] at::Tensor aligned(at::IntArrayRef sizes, at::ScalarType type) const;
  /// `matrix`, or a copy of it, aligned and of the type that products take.
  [[nodiscard]] at::Tensor operand(const at::Tensor& matrix) const;
  [[nodiscard]] at::Tensor on_device(const at::Tensor& tensor) const;
  at::Tensor logit(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias);
  VectorGradients gradients_of(size_t embedding);

  const Device& device_;
  const Packed& batch_;
  Hints hints_;
  at::ScalarType product_type_;
  std::vector<at::Tensor> vectors_;
  /// What the kernels have found. They add to it in place, which spares autograd a pass for each.
  std::vector<at::Tensor> vector_gradients_;
  bool is_replayable_ = true;
};

}  // namespace fitmill::device
