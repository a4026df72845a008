#pragma once

#include <span>

#include "device/device.h"
#include "fitmill/base/thread_pool.h"
#include "fitmill/features/batch.h"

namespace fitmill::device {

/// All that a step's work depends on, besides what is in the device's memory.
struct Shape {
  int64_t rows = 0;
  /// For entries. Ragged batches round it up, so that many have one shape.
  int64_t room = 0;
  /// In a row.
  int64_t labels = 0;
  bool has_weights = false;

  auto operator<=>(const Shape&) const = default;
};

/// A batch's arrays and its step's facts, in one block of the host's or the device's memory.
struct Packed {
  /// With a null `block`, it gives only the size.
  Packed(const Layout& layout, const Shape& form, std::byte* block);

  [[nodiscard]] Bags bags() const;

  Shape shape;
  int fields;
  int row_entries;
  int64_t row_numbers;
  StepFacts* step;
  uint64_t* keys;
  uint32_t* starts;
  /// Null unless the batch has them.
  float* values = nullptr;
  float* weights = nullptr;
  float* numbers;
  float* labels;
  int64_t bytes = 0;
};

/// Takes batches to a device, through pinned memory. Reuse one, once its last batch has been used.
class Parcel {
 public:
  /// Both must outlive it.
  Parcel(const Device& device, const Layout& layout) : device_(device), layout_(layout) {}

  /// Makes one batch of `parts`, with `pool` if that is given. Fills in `facts.entries`.
  void pack(std::span<const Batch> parts, StepFacts facts, ThreadPool* pool);

  /// Starts the copy, and returns the bytes that it goes to.
  at::Tensor send();

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Packed on_host() const { return {layout_, shape_, data_of<std::byte>(pinned_)}; }

 private:
  const Device& device_;
  const Layout& layout_;
  Shape shape_;
  at::Tensor pinned_;
  at::Tensor sent_;
};

}  // namespace fitmill::device
