#pragma once

#include "device/parcel.h"
#include "fitmill/embedding/table.h"

namespace fitmill::device {

/// A Table in a device's memory. Its work goes to the current stream, and only the constructor
/// and `copy_to` wait for that.
class DeviceTable {
 public:
  /// What a batch finds in it.
  struct Lookup {
    /// A Found for each entry.
    at::Tensor found;
    /// For each embedding, a matrix with a row for each entry.
    std::vector<at::Tensor> vectors;
  };

  /// Copies `table`. If keys are `admitted`, no others get new rows. `device` and `table` must
  /// outlive it.
  DeviceTable(const Device& device, const Table& table,
              const std::optional<std::vector<uint64_t>>& admitted = {});

  /// Brings the table that it was made from up to date.
  void copy_to(Table& table, ThreadPool& pool) const;

  [[nodiscard]] int64_t capacity() const { return rows_.size(0); }
  /// Makes room for `wanted` rows, which moves them all, and throws if it can never hold `needed`.
  void grow(int64_t needed, int64_t wanted);

  [[nodiscard]] Tally* tally() const { return data_of<Tally>(tally_); }

  /// Thread-safe.
  [[nodiscard]] Lookup look_up(const Packed& batch) const;

  /// The same for a training step, whose new keys must have room.
  [[nodiscard]] Lookup claim(const Packed& batch) const;

  /// Updates each row of `claimed` once. `gradients` are like its vectors, and are used up.
  void update(const Packed& batch, const Lookup& claimed,
              std::span<const at::Tensor> gradients) const;

 private:
  void make_index();
  [[nodiscard]] Index index() const;
  [[nodiscard]] TableRows rows_for(const Packed& batch, const Lookup& lookup) const;
  void read(const Packed& batch, Lookup& lookup) const;

  const Device& device_;
  const Table& form_;
  at::Tensor rows_;
  /// By row.
  at::Tensor keys_;
  /// Undefined if all are.
  at::Tensor admitted_;
  at::Tensor slots_;
  at::Tensor tally_;
};

}  // namespace fitmill::device
