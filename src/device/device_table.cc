#include "device/device_table.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include <numbers>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"
#include "fitmill/models/tensors.h"

namespace fitmill::device {
namespace {

constexpr int64_t kMostRows = 2'000'000'000;

at::Tensor viewing(const void* data, at::IntArrayRef sizes, at::ScalarType type) {
  return at::from_blob(const_cast<void*>(data), sizes, type);
}

at::Tensor viewing(std::span<const uint64_t> keys) {
  return viewing(keys.data(), {std::ssize(keys)}, at::kLong);
}

int column_of(Range columns) {
  return columns.size() == 0 ? TableRows::kNoColumn : static_cast<int>(columns.begin);
}

void check_size(int64_t rows) {
  if (rows <= kMostRows) return;
  throw Error("a table on a device holds at most {} rows", with_commas(kMostRows))
      .with_hint("set table.min_count or table.max_megabytes");
}

}  // namespace

DeviceTable::DeviceTable(const Device& device, const Table& table,
                         const std::optional<std::vector<uint64_t>>& admitted)
    : device_(device), form_(table) {
  const int64_t size = table.size();
  const int64_t stride = table.stride();
  check_size(size);
  rows_ = at::empty({size, stride}, device.place());
  keys_ = at::empty({size}, rows_.options().dtype(at::kLong));
  int64_t filled = 0;
  for (size_t partition = 0; partition < kPartitions; ++partition) {
    const std::vector<uint64_t> keys = table.index().keys_of(partition, table.size_of(partition));
    keys_.narrow(0, filled, keys.size()).copy_(viewing(keys));
    for (const kernels::In& slab : table.slabs_of(partition)) {
      const int64_t count = slab.count;
      rows_.narrow(0, filled, count).copy_(viewing(slab.data, {count, stride}, at::kFloat));
      filled += count;
    }
  }
  if (admitted)
    admitted_ = viewing(*admitted).to(keys_.options(), /*non_blocking=*/false, /*copy=*/true);
  const Tally tally{0, static_cast<int32_t>(size), static_cast<int32_t>(size)};
  tally_ = device.allocate<Tally>(1).copy_(viewing(&tally, {sizeof(Tally)}, at::kByte));
  make_index();
}

void DeviceTable::copy_to(Table& table, ThreadPool& pool) const {
  constexpr int64_t kPieceBytes = int64_t{64} << 20;
  const int64_t size = data_of<Tally>(tally_.cpu())->rows;
  const int64_t stride = rows_.size(1);
  if (size == 0) return;
  const int64_t piece =
      std::clamp<int64_t>(kPieceBytes / sizeof(float) / std::max<int64_t>(stride, 1), 1, size);
  const at::Tensor buffer = device_.pinned_bytes(piece * stride * sizeof(float)).view(at::kFloat);
  for (int64_t first = 0; first < size; first += piece) {
    const int64_t count = std::min(piece, size - first);
    const at::Tensor keys = keys_.narrow(0, first, count).cpu();
    const at::Tensor rows =
        buffer.view({piece, stride}).narrow(0, 0, count).copy_(rows_.narrow(0, first, count));
    table.put({data_of<uint64_t>(keys), static_cast<size_t>(count)}, in(rows), pool);
  }
}

void DeviceTable::grow(int64_t needed, int64_t wanted) {
  check_size(needed);
  const int64_t larger = std::clamp(wanted, std::max(needed, capacity()), kMostRows);
  slots_.reset();
  for (at::Tensor* const array : {&rows_, &keys_}) {
    device_.release_memory();
    std::vector<int64_t> sizes = array->sizes().vec();
    sizes[0] = larger;
    const at::Tensor old = std::exchange(*array, at::zeros(sizes, array->options()));
    array->narrow(0, 0, old.size(0)).copy_(old);
  }
  device_.release_memory();
  make_index();
}

// It is at most half full.
void DeviceTable::make_index() {
  const int64_t admitted = admitted_.defined() ? admitted_.numel() : 0;
  slots_ = device_.allocate<Slot>(std::bit_ceil<uint64_t>(2 * (capacity() + admitted)) + 1).zero_();
  device_.run(IndexKeys{index(), data_of<uint64_t>(keys_), capacity(), tally()});
  if (admitted > 0)
    device_.run(IndexKeys{index(), data_of<uint64_t>(admitted_), admitted, nullptr});
}

Index DeviceTable::index() const {
  return {data_of<Slot>(slots_), slots_.numel() / sizeof(Slot) - 2};
}

TableRows DeviceTable::rows_for(const Packed& batch, const Lookup& lookup) const {
  const kernels::UpdateRule decay = form_.decay().value_or(kernels::UpdateRule());
  return {
      .rows = matrix_of(rows_),
      .width = static_cast<int>(form_.width()),
      .states = static_cast<int>(form_.state_columns().size() / std::max<size_t>(1, form_.width())),
      .stamp_column = column_of(form_.stamp_columns()),
      .use_column = column_of(form_.use_columns()),
      .optimizer = decay.optimizer,
      .epsilon = decay.epsilon,
      .tally = tally(),
      .step = batch.step,
      .found = data_of<Found>(lookup.found)};
}

DeviceTable::Lookup DeviceTable::look_up(const Packed& batch) const {
  const int64_t room = batch.shape.room;
  Lookup lookup{device_.allocate<Found>(room)};
  device_.run(FindRows{index(), batch.step, batch.keys, room, data_of<Found>(lookup.found)});
  read(batch, lookup);
  return lookup;
}

DeviceTable::Lookup DeviceTable::claim(const Packed& batch) const {
  const int64_t room = batch.shape.room;
  const at::Tensor slots = device_.allocate<Slot*>(room);
  Lookup lookup{device_.allocate<Found>(room)};
  device_.run(ClaimRows{index(), admitted_.defined(), data_of<uint64_t>(keys_), tally(), batch.step,
                        batch.keys, room, data_of<Slot*>(slots)});
  device_.run(ReadClaims{data_of<Slot*>(slots), room, data_of<Found>(lookup.found)});
  read(batch, lookup);
  return lookup;
}

void DeviceTable::read(const Packed& batch, Lookup& lookup) const {
  for (int column = 0; const EmbeddingSpec& embedding : form_.embeddings()) {
    const int width = embedding.width;
    const at::Tensor& vectors =
        lookup.vectors.emplace_back(at::empty({batch.shape.room, width}, rows_.options()));
    device_.run(ReadRows{rows_for(batch, lookup), column, matrix_of(vectors)});
    column += width;
  }
}

void DeviceTable::update(const Packed& batch, const Lookup& claimed,
                         std::span<const at::Tensor> gradients) const {
  const TableRows rows = rows_for(batch, claimed);
  int column = 0;
  for (size_t i = 0; i < gradients.size(); ++i) {
    const Matrix matrix = matrix_of(gradients[i]);
    const float bound = std::numbers::sqrt3_v<float> * form_.embeddings()[i].initial_deviation;
    device_.run(AddToLeaders{rows.found, matrix});
    device_.run(UpdateRows{rows, batch.keys, column, form_.seed(), bound, matrix});
    column += matrix.width;
  }
  if (rows.stamp_column != TableRows::kNoColumn || rows.use_column != TableRows::kNoColumn)
    device_.run(StampRows{rows, batch.shape.room});
}

}  // namespace fitmill::device
