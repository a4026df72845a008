#pragma once

#include <span>
#include <vector>

#include "fitmill/base/range.h"
#include "fitmill/embedding/distinct_keys.h"
#include "fitmill/embedding/key_counts.h"
#include "fitmill/embedding/table.h"
#include "fitmill/kernels/optimizer.h"

namespace fitmill {

/// What one shard exchanges with the owners of its keys in a step. It has a dense matrix for each
/// embedding of the table, with a row for each distinct key.
struct ShardRows {
  const DistinctKeys* keys = nullptr;
  /// The rows' weights, which the owners write, and later their gradients, which they read.
  std::vector<float*> matrices;
};

/// The most keys that `shards` may add to each of some partitions.
PartitionCounts count_keys_in(std::span<const ShardRows> shards, Range partitions);

/// Does all of a step's work on some partitions of a table. Rows then stay in one core's cache,
/// and what crosses between cores is dense, which is several times quicker.
/// Owners of different partitions may work at the same time.
class alignas(kCacheLine) Owner {
 public:
  explicit Owner(Range partitions) : partitions_(partitions) {}

  /// Writes the weights of this owner's keys into each shard's matrices. It adds no row, and a key
  /// that has none reads as zeros.
  void fetch(Table& table, std::span<const ShardRows> shards);

  /// Updates each row of the last `fetch` once, with the shards' gradients summed along the fixed
  /// tree. New keys, which must have room, get their rows first, unless there are `counts` that do
  /// not admit them.
  void update(Table& table, std::span<const ShardRows> shards, const kernels::UpdateRule& rule,
              const KeyCounts* counts = nullptr);

 private:
  /// A third or later term of a row's gradient.
  struct ExtraTerm {
    uint32_t update;
    kernels::GradientRow term;
  };

  void merge(size_t partition, std::span<const ShardRows> shards, const KeyIndex& index);
  void create_new_rows(Table& table, const KeyCounts* counts);
  void sum_extra_terms(const Table& table, std::span<const ShardRows> shards);

  Range partitions_;
  /// These three have an entry for each key that any shard has.
  Buffer<uint64_t> keys_;
  Buffer<float*> rows_;
  Buffer<kernels::GradientTerms> terms_;
  std::vector<ExtraTerm> extra_terms_;
  /// For each shard, the entry of each of its keys.
  std::vector<Buffer<uint32_t>> entries_;

  Buffer<uint32_t> seen_;
  Buffer<const float*> shard_rows_;
  Buffer<uint32_t> new_rows_;
  Buffer<float> zeros_;
  /// A row that takes the updates of keys that get none.
  Buffer<float> discarded_;
  /// For each embedding, the summed gradients of the rows that have extra terms.
  std::vector<Buffer<float>> sums_;
};

}  // namespace fitmill
