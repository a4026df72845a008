#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "fitmill/base/random.h"
#include "fitmill/embedding/distinct_keys.h"
#include "fitmill/embedding/table.h"
#include "fitmill/features/batch.h"
#include "fitmill/kernels/bags.h"

namespace fitmill {

/// A table whose rows lie in other processes, some or all.
class FarTable {
 public:
  virtual ~FarTable() = default;

  /// Gives a row for each key: its present weights, and then 1, or zeros if it has none.
  /// Thread-safe.
  virtual void read(const DistinctKeys& keys, kernels::Out rows) = 0;
};

/// A batch as a model sees it. Reuse one, to reuse its memory.
class Input {
 public:
  /// Leaves `vectors` to be filled, by `look_up` or by the owners of the keys. `batch` must stay as
  /// it is until the backward pass has run.
  void load(const Layout& layout, const Table& table, const Batch& batch);

  void look_up(const Table& table);
  void look_up(FarTable& table);

  /// For a batch whose keys and vectors are a device's business.
  void load_on_device(size_t fields, at::Tensor numbers);
  /// What `count_unseen` is to say of a batch that a device has scored.
  void set_unseen(std::span<const int32_t> counts);

  /// After `look_up`, counts for each field of a table the rows whose first key there the table
  /// lacks. `counts` has one for each field, or none.
  void count_unseen(std::span<uint64_t> counts) const;

  /// [rows, numbers], in the batch's own memory: not to be changed in place.
  [[nodiscard]] const at::Tensor& numbers() const { return numbers_; }

  /// A seed for random noise: a pure function of the last `seed_noise` and the calls since.
  uint64_t next_noise_seed() { return noise_.next(); }
  void seed_noise(uint64_t seed) { noise_ = Random(seed); }

  [[nodiscard]] const kernels::Bags& bags() const { return bags_; }
  [[nodiscard]] const DistinctKeys& distinct() const { return distinct_; }

  /// For each embedding, a matrix with a row for each distinct key. These are autograd's leaves.
  [[nodiscard]] const std::vector<at::Tensor>& vectors() const { return vectors_; }

 private:
  const uint32_t* regular_starts(const Layout& layout, size_t rows);

  DistinctKeys distinct_;
  Buffer<const float*> rows_;
  Buffer<float> far_rows_;
  kernels::Bags bags_;
  at::Tensor numbers_;
  std::vector<at::Tensor> vectors_;
  Random noise_{0};
  /// The bag starts of as many rows as have come, where each is laid out as `regular_row_`.
  std::vector<uint32_t> regular_starts_;
  std::vector<uint32_t> regular_row_;
  std::vector<int32_t> unseen_on_device_;
};

}  // namespace fitmill
