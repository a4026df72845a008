#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "device/kernels/all.h"

namespace fitmill::device {

/// What matrices are multiplied in. Weights, tables and sums are always floats.
enum class Precision : uint8_t { kFp32, kTf32, kBf16 };

/// By its name in `train.precision`.
Precision precision_of(const std::string& name);

/// What LibTorch does not offer in the same way for every device. Work goes to the calling
/// thread's current stream. Thread-safe.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual at::Device place() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual c10::Stream new_stream() const = 0;

  virtual void run(const Kernel& kernel) const = 0;

  /// Returns what does again the device's part of `work`, on the same memory. Nothing is done yet.
  [[nodiscard]] virtual std::function<void()> capture(std::function<void()> work) const = 0;

  /// For the whole process, since LibTorch has it so.
  virtual void allow_tf32(bool is_allowed) const = 0;

  /// Seeds LibTorch's generator for this device.
  virtual void seed(uint64_t seed) const = 0;

  /// Gives the memory that LibTorch holds unused back to the device.
  virtual void release_memory() const = 0;

  /// Uninitialised room for `count` values.
  template <class T>
  [[nodiscard]] at::Tensor allocate(int64_t count) const {
    return bytes(count * sizeof(T));
  }
  [[nodiscard]] at::Tensor bytes(int64_t count) const;
  /// In the host's memory, where the device can reach them.
  [[nodiscard]] at::Tensor pinned_bytes(int64_t count) const;
};

/// What the module fitmill-cuda gives.
using OpenCuda = std::shared_ptr<const Device> (*)(int index);

/// Opens `cuda`, `cuda:N` or `simulated`. Null for `cpu`. Throws if it is not there. For plain
/// `cuda`, the processes of one machine take its cards in turn, by their `seat`.
std::shared_ptr<const Device> open_device(const std::string& name, size_t seat = 0);

/// A point in a stream's work. The simulated device does its work at once, and needs none.
class Marker {
 public:
  void set(const c10::Stream& stream) {
    if (stream.device().is_cpu()) return;
    if (!event_) event_.emplace(stream.device_type());
    event_->record(stream);
  }
  /// Has `stream` wait for it, if it was set.
  void hold_back(const c10::Stream& stream) const {
    if (event_) event_->block(stream);
  }
  /// Has the calling thread wait.
  void wait() const {
    if (event_) event_->synchronize();
  }

 private:
  std::optional<c10::Event> event_;
};

template <class T>
T* data_of(const at::Tensor& tensor) {
  return static_cast<T*>(tensor.data_ptr());
}

/// A view of a tensor of two dimensions with contiguous rows. Empty if it is undefined.
Matrix matrix_of(const at::Tensor& tensor);

/// Calls `action`, and turns a lack of the device's memory into an Error.
void minding_memory(const Device& device, const std::function<void()>& action);

}  // namespace fitmill::device
