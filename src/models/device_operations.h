#pragma once

#include <utility>

#include "fitmill/kernels/bags.h"
#include "fitmill/models/operations.h"

namespace fitmill {

/// The forms that operations take on a device, for one batch. While one lives, the operations of
/// its thread go to it, once their arguments have been checked.
class DeviceOperations {
 public:
  DeviceOperations() : outer_(std::exchange(slot(), this)) {}
  virtual ~DeviceOperations() { slot() = outer_; }
  DeviceOperations(const DeviceOperations&) = delete;
  DeviceOperations& operator=(const DeviceOperations&) = delete;

  /// Null on the CPU.
  static DeviceOperations* current() { return slot(); }

  virtual at::Tensor pool(size_t embedding, kernels::Pooling pooling, const at::Tensor& extra) = 0;
  /// Of 1 column, or of the embedding's width.
  virtual at::Tensor factorize(size_t embedding, int64_t columns) = 0;

  /// The entries of one field, in all rows.
  struct Items {
    /// [items, width]
    at::Tensor vectors;
    /// [items]: the row of each.
    at::Tensor rows;
  };
  virtual Items items(size_t embedding, size_t field) = 0;

  virtual at::Tensor dense(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                           Activation activation) = 0;
  virtual at::Tensor dropout(const at::Tensor& x, float rate, uint64_t seed) = 0;
  virtual at::Tensor pairwise_dots(const at::Tensor& x, int64_t width) = 0;

 private:
  static DeviceOperations*& slot() {
    thread_local DeviceOperations* operations = nullptr;
    return operations;
  }

  DeviceOperations* outer_;
};

}  // namespace fitmill
