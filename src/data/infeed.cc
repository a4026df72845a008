#include "fitmill/data/infeed.h"

#include <algorithm>
#include <bit>

#include "fitmill/base/random.h"

namespace fitmill {
namespace {

constexpr size_t kWindowRows = 32768;
constexpr size_t kWindowRowsPerShard = 4096;
constexpr size_t kLargestWindowBytes = size_t{256} << 20;
// Arrays cost little but their copying, which is far quicker within the last cache.
constexpr size_t kLargestArrayWindowBytes = size_t{24} << 20;

// A random order of [0, count) in which any run of places has its numbers spread evenly over the
// range: the bit-reversal order, with Owen's scrambling.
std::vector<uint32_t> spread_order(size_t count, uint64_t seed) {
  const int bits = std::bit_width(count - 1);
  std::vector<uint32_t> order;
  for (uint64_t place = 0; place >> bits == 0; ++place) {
    uint64_t number = 0;
    for (int bit = 0; bit < bits; ++bit) {
      const uint64_t flip = scramble(seed + (number | uint64_t{1} << bit));
      number = number << 1 | ((place >> bit ^ flip) & 1);
    }
    if (number < count) order.push_back(number);
  }
  return order;
}

}  // namespace

Infeed::Infeed(Dataset& dataset, const RowSet& rows, Order order, ThreadPool& pool)
    : dataset_(dataset),
      rows_(rows),
      order_(order),
      pool_(pool),
      row_total_(rows.count()),
      steps_(divide_up(row_total_, order.batch_size)),
      whole_chunks_(pool.size()) {
  const bool is_array = !dataset.source().schema().shape.empty();
  const size_t most_bytes = is_array ? std::clamp(kWindowRowsPerShard * dataset.bytes_per_row(),
                                                  kLargestArrayWindowBytes, kLargestWindowBytes)
                                     : kLargestWindowBytes;
  const size_t window_rows = std::min(std::max(kWindowRows, kWindowRowsPerShard * order.shards),
                                      most_bytes / dataset.bytes_per_row());
  windows_ = divide_up(steps_, std::max<size_t>(1, window_rows / order.batch_size));
}

Range Infeed::rows_of(size_t step) const {
  if (order_.shuffle) return nth_part(row_total_, steps_, step);
  return {step * order_.batch_size, std::min((step + 1) * order_.batch_size, row_total_)};
}

void Infeed::seek(uint64_t step) {
  const uint64_t epoch = step / steps_;
  if (epoch_ != epoch) plan_epoch(epoch);
  step_ = step % steps_;
  if (step_ >= window_steps_.begin && step_ < window_steps_.end) return;

  const size_t window = divide_up((step_ + 1) * windows_, steps_) - 1;
  const Range steps = nth_part(steps_, windows_, window);
  window_steps_ = {};
  deal_window(steps);
  read_window({rows_of(steps.begin).begin, rows_of(steps.end - 1).end});
  window_steps_ = steps;
  if (order_.shuffle) shuffle_window(derive_seed(order_.seed, SeedUse::kOrder, epoch, window));
}

void Infeed::plan_epoch(uint64_t epoch) {
  const auto all = dataset_.source().chunks();
  const auto spread =
      order_.shuffle ? spread_order(all.size(), derive_seed(order_.seed, SeedUse::kOrder, epoch))
                     : std::vector<uint32_t>();
  chunks_.clear();
  rows_before_ = {0};
  for (size_t place = 0; place < all.size(); ++place) {
    const size_t chunk = order_.shuffle ? spread[place] : place;
    if (const size_t count = rows_.count_in(all[chunk].rows()); count > 0) {
      chunks_.push_back(chunk);
      rows_before_.push_back(rows_before_.back() + count);
    }
  }
  epoch_ = epoch;
  window_steps_ = {};
}

// Of the window's `count` chunks from `first` on, those that have rows of its own shards.
std::vector<size_t> Infeed::own_chunks(Range rows, size_t first, size_t count) const {
  const auto starts = std::span(rows_before_).subspan(first, count);
  std::vector<bool> is_own(count);
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (parts_[i].size() == 0 || !order_.own_shards.contains(i % order_.shards)) continue;
    const auto begin = std::ranges::upper_bound(starts, rows.begin + parts_[i].begin) - 1;
    const auto end = std::ranges::lower_bound(starts, rows.begin + parts_[i].end);
    std::fill_n(is_own.begin() + (begin - starts.begin()), end - begin, true);
  }
  std::vector<size_t> own;
  for (size_t i = 0; i < count; ++i) {
    if (is_own[i]) own.push_back(i);
  }
  return own;
}

// `rows` are places in the epoch's sequence of rows.
void Infeed::read_window(Range rows) {
  const size_t first =
      std::ranges::upper_bound(rows_before_, rows.begin) - rows_before_.begin() - 1;
  const size_t count =
      std::ranges::lower_bound(rows_before_, rows.end) - rows_before_.begin() - first;
  window_chunks_.resize(std::max(window_chunks_.size(), count));
  window_rows_.resize(rows.size());
  const std::vector<size_t> own = own_chunks(rows, first, count);
  pool_.run(own.size(), [&](size_t task, size_t thread) {
    const size_t i = own[task];
    const Range all = dataset_.source().chunks()[chunks_[first + i]].rows();
    std::vector<RowRef> chosen;
    // A window of downsampled rows spans many chunks, which it could not keep whole.
    const bool is_thin = 2 * (rows_before_[first + i + 1] - rows_before_[first + i]) < all.size();
    Batch& batch = is_thin ? whole_chunks_[thread] : window_chunks_[i];
    dataset_.read(chunks_[first + i], thread, batch);
    chosen.reserve(all.size());
    for (size_t row = 0; row < all.size(); ++row) {
      if (rows_.contains(all.begin + row)) chosen.push_back({&batch, row});
    }
    if (is_thin) gather(dataset_.layout(), chosen, window_chunks_[i]);
    for (size_t n = 0, place = rows_before_[first + i]; n < chosen.size(); ++n, ++place) {
      if (place < rows.begin || place >= rows.end) continue;
      window_rows_[place - rows.begin] = is_thin ? RowRef{&window_chunks_[i], n} : chosen[n];
    }
    // The disk fetches the next window while this one trains.
    if (first + count + i < chunks_.size()) dataset_.expect(chunks_[first + count + i], thread);
  });
}

void Infeed::deal_window(Range window) {
  const size_t steps = window.size();
  const size_t shards = order_.shards;
  parts_.resize(steps * shards);
  // Shuffled, a shard's parts lie together, so that it needs only chunks of its own.
  size_t dealt = 0;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const size_t step = order_.shuffle ? i % steps : i / shards;
    const size_t shard = order_.shuffle ? i / steps : i % shards;
    const size_t size = nth_part(rows_of(window.begin + step).size(), shards, shard).size();
    parts_[step * shards + shard] = {dealt, dealt + size};
    dealt += size;
  }
}

void Infeed::shuffle_window(uint64_t seed) {
  pool_.run(order_.own_shards.size(), [&](size_t task, size_t /*thread*/) {
    const size_t shard = order_.own_shards.begin + task;
    const Range own{parts_[shard].begin, parts_[parts_.size() - order_.shards + shard].end};
    Random(derive_seed(seed, shard))
        .shuffle(std::span(window_rows_).subspan(own.begin, own.size()));
  });
}

void Infeed::take(size_t shard, Batch& out) const {
  const Range part = parts_[(step_ - window_steps_.begin) * order_.shards + shard];
  gather(dataset_.layout(), std::span(window_rows_).subspan(part.begin, part.size()), out);
}

}  // namespace fitmill
