#include "device/parcel.h"

#include "fitmill/base/error.h"
#include "fitmill/base/range.h"
#include "fitmill/base/text.h"

namespace fitmill::device {
namespace {

// At most an eighth more.
size_t room_for(size_t entries) {
  return round_up(entries, std::max<size_t>(64, std::bit_floor(entries) / 8));
}

// `row` and `entry` are where the part starts.
void place(const Batch& part, size_t row, size_t entry, const Packed& to) {
  std::ranges::copy(part.keys, to.keys + entry);
  std::ranges::copy(part.numbers, to.numbers + row * to.row_numbers);
  std::ranges::copy(part.labels, to.labels + row * to.shape.labels);
  if (to.weights != nullptr) std::fill_n(to.weights + row, part.rows, 1.0F);
  if (!part.weights.empty()) std::ranges::copy(part.weights, to.weights + row);
  if (to.values == nullptr) return;
  std::ranges::copy(part.values, to.values + entry);
  for (size_t bag = 0; bag < part.rows * to.fields; ++bag)
    to.starts[row * to.fields + bag] = entry + part.bag_starts[bag];
}

}  // namespace

Packed::Packed(const Layout& layout, const Shape& form, std::byte* block)
    : shape(form),
      fields(layout.fields),
      row_entries(layout.is_ragged() ? Bags::kRagged
                                     : static_cast<int>(layout.field_starts.back())),
      row_numbers(layout.numbers) {
  const auto take = [&]<class T>(T*& array, int64_t count) {
    constexpr size_t kAlignment = 256;
    array = block == nullptr ? nullptr : reinterpret_cast<T*>(block + bytes);
    bytes += round_up(count * sizeof(T), kAlignment);
  };
  take(step, 1);
  take(keys, shape.room);
  take(starts, (layout.is_ragged() ? shape.rows : 1) * fields + 1);
  if (layout.is_ragged()) take(values, shape.room);
  if (shape.has_weights) take(weights, shape.rows);
  take(numbers, shape.rows * row_numbers);
  take(labels, shape.rows * shape.labels);
}

Bags Packed::bags() const { return {shape.rows, fields, row_entries, starts, values}; }

void Parcel::pack(std::span<const Batch> parts, StepFacts facts, ThreadPool* pool) {
  constexpr int64_t kMostEntries = int64_t{1} << 28;
  std::vector<std::pair<size_t, size_t>> starts;
  shape_ = {};
  facts.entries = 0;
  for (const Batch& part : parts) {
    starts.emplace_back(shape_.rows, facts.entries);
    shape_.rows += part.rows;
    facts.entries += part.keys.size();
    if (part.rows > 0) shape_.labels = part.labels.size() / part.rows;
    shape_.has_weights |= !part.weights.empty();
  }
  if (facts.entries > kMostEntries) {
    throw Error("a batch of {} keys is over a device's limit of {}", with_commas(facts.entries),
                with_commas(kMostEntries))
        .with_hint("use a smaller train.batch_size");
  }
  shape_.room = layout_.is_ragged() ? room_for(facts.entries) : facts.entries;
  const int64_t bytes = Packed(layout_, shape_, nullptr).bytes;
  if (!pinned_.defined() || pinned_.numel() < bytes)
    pinned_ = device_.pinned_bytes(room_for(bytes));

  const Packed to = on_host();
  *to.step = facts;
  std::ranges::copy(layout_.field_starts, to.starts);
  if (layout_.is_ragged()) to.starts[shape_.rows * to.fields] = facts.entries;
  const auto place_part = [&](size_t i, size_t /*thread*/) {
    place(parts[i], starts[i].first, starts[i].second, to);
  };
  if (pool != nullptr) return pool->run(parts.size(), place_part);
  for (size_t i = 0; i < parts.size(); ++i) place_part(i, 0);
}

at::Tensor Parcel::send() {
  if (!sent_.defined() || sent_.numel() < pinned_.numel()) sent_ = device_.bytes(pinned_.numel());
  const int64_t bytes = on_host().bytes;
  return sent_.narrow(0, 0, bytes).copy_(pinned_.narrow(0, 0, bytes), /*non_blocking=*/true);
}

}  // namespace fitmill::device
