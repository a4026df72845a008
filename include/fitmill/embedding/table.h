#pragma once
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fitmill/base/memory.h"
#include "fitmill/base/range.h"
#include "fitmill/embedding/key_index.h"
#include "fitmill/kernels/matrix.h"
#include "fitmill/kernels/optimizer.h"

namespace fitmill {

/// A run of columns in a table's rows. One lookup serves all the embeddings of a model.
struct EmbeddingSpec {
  size_t width = 0;
  /// The standard deviation of a new row's values.
  float initial_deviation = 0;
};

using PartitionCounts = std::array<size_t, kPartitions>;

/// A row of weights for each key that training has met. It grows by slabs, so only eviction moves
/// a row.
/// If it decays, each row is brought up to date only when it is next used.
/// Reading is thread-safe, and so is creating rows in different partitions, but not both at once.
class Table {
 public:
  /// An empty table whose rows have `state_count` floats of optimizer state after each weight run.
  /// With the rule that updates it as `decay`, it decays as its clock advances. Unless `most_bytes`
  /// is 0, `evict_for` keeps it within that.
  Table(std::vector<EmbeddingSpec> embeddings, size_t state_count, uint64_t seed,
        std::optional<kernels::UpdateRule> decay = {}, uint64_t most_bytes = 0);

  /// A read-only table over stored arrays, which must outlive it. `rows` holds each partition's
  /// weights in turn. Throws if the sizes disagree.
  Table(std::vector<EmbeddingSpec> embeddings, std::span<const std::byte> index,
        std::span<const int64_t> partition_sizes, std::span<const float> rows);

  [[nodiscard]] std::span<const EmbeddingSpec> embeddings() const { return embeddings_; }
  /// Weights in a row.
  [[nodiscard]] size_t width() const { return width_; }
  [[nodiscard]] size_t size() const;
  [[nodiscard]] size_t size_of(size_t partition) const { return partitions_[partition].size; }
  [[nodiscard]] PartitionCounts sizes() const;
  /// Floats in a row, with all that it holds besides.
  [[nodiscard]] size_t stride() const { return stride_; }
  /// A row's columns that hold optimizer state, those that say when it last decayed, and those that
  /// say when it was last used.
  [[nodiscard]] Range state_columns() const { return {width_, stamp_columns().begin}; }
  [[nodiscard]] Range stamp_columns() const {
    return {use_columns().begin - (decay_ ? 1 : 0), use_columns().begin};
  }
  [[nodiscard]] Range use_columns() const { return {stride_ - (most_rows_ > 0 ? 1 : 0), stride_}; }
  [[nodiscard]] const KeyIndex& index() const { return index_; }
  [[nodiscard]] uint64_t seed() const { return seed_; }
  [[nodiscard]] const std::optional<kernels::UpdateRule>& decay() const { return decay_; }
  /// As many as its memory allows, or 0 if there is no limit.
  [[nodiscard]] size_t most_rows() const { return most_rows_ * kPartitions; }

  /// Writes each key's row, or null if it has none, and starts to bring the rows into the cache.
  void find(std::span<const uint64_t> keys, std::span<const float*> rows) const;

  /// Copies the present weights of rows that `find` gave, as `gather_rows` does. It changes none.
  void read(std::span<const float* const> rows, std::span<const kernels::Out> out) const;

  /// Brings rows that `find` gave up to date, so that they hold their present weights.
  void catch_up(std::span<float* const> rows);

  /// See `catch_up_rows`.
  [[nodiscard]] float clock() const { return clock_; }
  void set_clock(float clock) { clock_ = clock; }

  /// A partition's whole rows in order of creation, slab by slab, as they are stored.
  [[nodiscard]] std::vector<kernels::In> slabs_of(size_t partition) const;

  /// Gives an empty table the keys and weights in some partitions of `other`, which has the same
  /// embeddings.
  void copy_from(const Table& other, ThreadPool& pool, Range partitions = kAllPartitions);

  /// Sets the columns from `first` on in the rows of `keys`, and skips those that have none.
  void set_columns(std::span<const uint64_t> keys, size_t first, kernels::In values);

  /// Sets the whole rows of distinct `keys`, and adds those that are missing.
  void put(std::span<const uint64_t> keys, kernels::In rows, ThreadPool& pool);

  void mark_used(std::span<float* const> rows, uint64_t step) const;

  /// If `more[p]` new keys would take a partition p past its share of the memory, removes its
  /// stalest rows. A share is never less than twice that. Returns how many it removed.
  size_t evict_for(const PartitionCounts& more, ThreadPool& pool);

  /// Removes each partition's stalest rows beyond its share of `rows`. Returns how many.
  size_t shrink_to(size_t rows, ThreadPool& pool);

  /// The keys that its fullest partition would have with `more[p]` new ones in each partition p.
  [[nodiscard]] size_t fullest_with(const PartitionCounts& more) const;

  /// Makes room for those. The parts of a split table keep their indexes of one size by naming the
  /// `fullest` of them all.
  void reserve(const PartitionCounts& more, ThreadPool& pool, size_t fullest = 0);

  /// Adds a row, whose first values depend on the seed and the key alone. The key must be absent.
  float* create(uint64_t key);

 private:
  struct alignas(kCacheLine) Partition {
    size_t size = 0;
    std::vector<const float*> slabs;
  };

  [[nodiscard]] float* row_at(const Partition& partition, size_t row) const {
    return const_cast<float*>(partition.slabs[row >> slab_shift_]) +
           (row & (slab_rows() - 1)) * stride_;
  }
  float* add_row(Partition& partition);
  void keep_freshest(size_t number, size_t count);
  [[nodiscard]] size_t slab_rows() const { return size_t{1} << slab_shift_; }

  std::vector<EmbeddingSpec> embeddings_;
  size_t width_ = 0;
  size_t stride_ = 0;
  int slab_shift_ = 0;
  /// In a partition, or 0 if there is no limit.
  size_t most_rows_ = 0;
  uint64_t seed_ = 0;
  std::optional<kernels::UpdateRule> decay_;
  float clock_ = 0;
  KeyIndex index_;
  std::vector<Partition> partitions_ = std::vector<Partition>(kPartitions);
  std::unique_ptr<Arena> arena_;
};

}  // namespace fitmill
