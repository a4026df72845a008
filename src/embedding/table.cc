#include "fitmill/embedding/table.h"
#include "fitmill/kernels/gather.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <utility>

#include "fitmill/base/error.h"
#include "fitmill/base/random.h"
#include "fitmill/kernels/elementwise.h"

namespace fitmill {
namespace {

constexpr size_t kSlabFloats = size_t{1} << 16;

}  // namespace

Table::Table(std::vector<EmbeddingSpec> embeddings, size_t state_count, uint64_t seed,
             std::optional<kernels::UpdateRule> decay, uint64_t most_bytes)
    : embeddings_(std::move(embeddings)),
      seed_(seed),
      decay_(decay),
      arena_(std::make_unique<Arena>()) {
  for (const EmbeddingSpec& embedding : embeddings_) width_ += embedding.width;
  stride_ = width_ * (1 + state_count) + (decay_ ? 1 : 0) + (most_bytes > 0 ? 1 : 0);
  slab_shift_ = std::bit_width(kSlabFloats / std::max<size_t>(2 * stride_, 1));
  if (most_bytes == 0) return;
  const size_t row_bytes = stride_ * sizeof(float) + KeyIndex::kMostBytesPerKey;
  const size_t rows = std::max<size_t>(1, most_bytes / kPartitions / row_bytes);
  // Memory comes in whole slabs.
  slab_shift_ = std::min<int>(slab_shift_, std::bit_width(rows / 32));
  most_rows_ = rows >> slab_shift_ << slab_shift_;
}

Table::Table(std::vector<EmbeddingSpec> embeddings, std::span<const std::byte> index,
             std::span<const int64_t> partition_sizes, std::span<const float> rows)
    : Table(std::move(embeddings), 0, 0) {
  index_ = KeyIndex(index);

  const auto mismatch = [] { return Error("the table's rows do not match its index"); };
  if (partition_sizes.size() != kPartitions) throw mismatch();
  for (size_t p = 0; p < kPartitions; ++p) {
    const size_t size = partitions_[p].size = partition_sizes[p];
    if (size >= KeyIndex::kAbsent || size * stride_ > rows.size()) throw mismatch();
    for (size_t row = 0; row < size; row += slab_rows()) {
      partitions_[p].slabs.push_back(rows.data() + row * stride_);
    }
    rows = rows.subspan(size * stride_);
  }
  if (!rows.empty()) throw mismatch();
}

size_t Table::size() const {
  size_t total = 0;
  for (const Partition& partition : partitions_) total += partition.size;
  return total;
}

PartitionCounts Table::sizes() const {
  PartitionCounts sizes{};
  std::ranges::transform(partitions_, sizes.begin(), &Partition::size);
  return sizes;
}

void Table::find(std::span<const uint64_t> keys, std::span<const float*> rows) const {
  constexpr size_t kKeysAhead = 32;
  for (size_t i = 0; i < std::min(kKeysAhead, keys.size()); ++i) index_.prefetch(keys[i]);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (i + kKeysAhead < keys.size()) index_.prefetch(keys[i + kKeysAhead]);
    const Partition& partition = partitions_[partition_of(keys[i])];
    const size_t row = index_.find(keys[i]);
    // The bound also keeps a damaged index from pointing outside the rows.
    if (row < partition.size) {
      rows[i] = row_at(partition, row);
      prefetch(rows[i], stride_ * sizeof(float));
    } else {
      rows[i] = nullptr;
    }
  }
}

std::vector<kernels::In> Table::slabs_of(size_t partition) const {
  std::vector<kernels::In> slabs;
  size_t left = size_of(partition);
  for (const float* const slab : partitions_[partition].slabs) {
    if (left == 0) break;
    left -= slabs.emplace_back(slab, std::min(left, slab_rows()), stride_, stride_).count;
  }
  return slabs;
}

size_t Table::fullest_with(const PartitionCounts& more) const {
  size_t most = 0;
  for (size_t p = 0; p < kPartitions; ++p) most = std::max(most, size_of(p) + more[p]);
  return most;
}

void Table::reserve(const PartitionCounts& more, ThreadPool& pool, size_t fullest) {
  size_t new_slabs = 0;
  for (size_t p = 0; p < kPartitions; ++p) {
    const size_t slabs = divide_up(size_of(p) + more[p], slab_rows());
    new_slabs += slabs - std::min(slabs, partitions_[p].slabs.size());
  }
  index_.reserve(std::max(fullest, fullest_with(more)), pool);
  arena_->prepare(new_slabs * slab_rows() * stride_ * sizeof(float), pool);
}

void Table::copy_from(const Table& other, ThreadPool& pool, Range partitions) {
  index_ = other.index_.copy(partitions);
  pool.run(partitions.size(), [&](size_t task, size_t /*thread*/) {
    const size_t p = partitions.begin + task;
    for (size_t row = 0; row < other.size_of(p); ++row)
      std::copy_n(other.row_at(other.partitions_[p], row), width_, add_row(partitions_[p]));
  });
}

void Table::set_columns(std::span<const uint64_t> keys, size_t first, kernels::In values) {
  constexpr size_t kKeysAtOnce = 256;
  std::array<const float*, kKeysAtOnce> rows{};
  for (size_t begin = 0; begin < keys.size(); begin += kKeysAtOnce) {
    const auto some = keys.subspan(begin, std::min(kKeysAtOnce, keys.size() - begin));
    find(some, rows);
    for (size_t i = 0; i < some.size(); ++i) {
      if (rows[i] != nullptr)
        std::copy_n(values[begin + i], values.width, const_cast<float*>(rows[i]) + first);
    }
  }
}

void Table::put(std::span<const uint64_t> keys, kernels::In rows, ThreadPool& pool) {
  std::array<std::vector<uint32_t>, kPartitions> places;
  for (uint32_t i = 0; i < keys.size(); ++i) places[partition_of(keys[i])].push_back(i);
  PartitionCounts missing{};
  pool.run(kPartitions, [&](size_t p, size_t /*thread*/) {
    std::erase_if(places[p], [&](uint32_t i) {
      const uint32_t row = index_.find(keys[i]);
      if (row != KeyIndex::kAbsent) std::copy_n(rows[i], stride_, row_at(partitions_[p], row));
      return row != KeyIndex::kAbsent;
    });
    missing[p] = places[p].size();
  });
  reserve(missing, pool);
  pool.run(kPartitions, [&](size_t p, size_t /*thread*/) {
    for (const uint32_t i : places[p]) {
      index_.insert(keys[i], size_of(p));
      std::copy_n(rows[i], stride_, add_row(partitions_[p]));
    }
  });
}

void Table::catch_up(std::span<float* const> rows) {
  if (!decay_) return;
  thread_local Buffer<float*> present;
  present.resize(rows.size());
  size_t count = 0;
  for (float* const row : rows) {
    present[count] = row;
    count += size_t{row != nullptr};
  }
  kernels::catch_up_rows(*decay_, std::span(present).first(count), width_, clock_);
}

// Decay in two parts rounds otherwise than in one, so it works on copies: neither validating nor
// saving may change what a run goes on to learn.
void Table::read(std::span<const float* const> rows, std::span<const kernels::Out> out) const {
  if (!decay_) return kernels::gather_rows(rows, out);
  thread_local Buffer<float> storage;
  storage.resize(rows.size() * stride_);
  const kernels::Out whole{storage.data(), rows.size(), stride_, stride_};
  kernels::gather_rows(rows, {&whole, 1});
  std::vector<float*> copies(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) copies[i] = whole[i];
  kernels::catch_up_rows(*decay_, copies, width_, clock_);
  kernels::gather_rows({copies.data(), copies.size()}, out);
}

float* Table::add_row(Partition& partition) {
  if (partition.size == partition.slabs.size() << slab_shift_) {
    std::byte* const slab = arena_->allocate(slab_rows() * stride_ * sizeof(float));
    partition.slabs.push_back(reinterpret_cast<float*>(slab));
  }
  return row_at(partition, partition.size++);
}

float* Table::create(uint64_t key) {
  Partition& partition = partitions_[partition_of(key)];
  index_.insert(key, partition.size);
  float* const row = add_row(partition);
  if (decay_) row[stamp_columns().begin] = clock_;
  prefetch<Access::kWrite>(row + 2 * stride_, stride_ * sizeof(float));
  size_t column = 0;
  for (const auto [width, deviation] : embeddings_) {
    if (deviation != 0) {
      kernels::fill_uniform(derive_seed(seed_ + column, key),
                            std::numbers::sqrt3_v<float> * deviation, {row + column, width});
    }
    column += width;
  }
  return row;
}

}  // namespace fitmill
