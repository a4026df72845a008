#pragma once

#include <span>
#include <vector>

#include "fitmill/base/range.h"
#include "fitmill/embedding/lookup.h"
#include "fitmill/kernels/optimizer.h"

namespace fitmill {

/// One shard's gradients for the rows that it looked up.
struct RowGradients {
  const Lookup* lookup = nullptr;
  /// For each embedding of the table, a dense matrix with a row for each distinct key.
  std::vector<const float*> matrices;
};

/// Makes room for the keys that `shards` may add. Call it before a step's updates.
void reserve_rows(Table& table, std::span<const RowGradients> shards, ThreadPool& pool);

/// Updates each touched row once, with the shards' gradients summed along the fixed tree, and
/// creates the rows of new keys. Updaters may work on different partitions at the same time.
class alignas(kCacheLine) TableUpdater {
 public:
  void update(Table& table, Range partitions, std::span<const RowGradients> shards,
              const kernels::UpdateRule& rule);

 private:
  /// A third or later term of a row's gradient.
  struct ExtraTerm {
    uint32_t update;
    kernels::GradientRow term;
  };

  void merge(size_t partition, std::span<const RowGradients> shards);
  void create_new_rows(Table& table);
  void sum_extra_terms(const Table& table, std::span<const RowGradients> shards);

  Buffer<kernels::RowUpdate> updates_;
  Buffer<uint64_t> keys_;
  Buffer<uint32_t> seen_;
  Buffer<uint32_t> new_rows_;
  std::vector<ExtraTerm> extra_terms_;
  Buffer<float> zeros_;
  /// For each embedding, the summed gradients of the rows that have extra terms.
  std::vector<Buffer<float>> sums_;
};

}  // namespace fitmill
