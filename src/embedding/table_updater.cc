#include "fitmill/embedding/table_updater.h"

#include <algorithm>
#include <bit>

#include "fitmill/kernels/elementwise.h"

namespace fitmill {
namespace {

// A gradient's source is one of these two, or else a shard.
constexpr uint32_t kZeros = 0;
constexpr uint32_t kSums = 1;
constexpr uint32_t kFirstShard = 2;

}  // namespace

void reserve_rows(Table& table, std::span<const RowGradients> shards, ThreadPool& pool) {
  std::array<size_t, kPartitions> most_new{};
  for (const RowGradients& shard : shards) {
    for (size_t p = 0; p < kPartitions; ++p) most_new[p] += shard.lookup->range_of(p).size();
  }
  table.reserve(most_new, pool);
}

void TableUpdater::update(Table& table, Range partitions, std::span<const RowGradients> shards,
                          const kernels::UpdateRule& rule) {
  updates_.clear();
  extra_terms_.clear();
  zeros_.resize(table.width(), 0.0F);
  for (size_t p = partitions.begin; p < partitions.end; ++p) merge(p, shards);
  create_new_rows(table);
  sum_extra_terms(table, shards);

  std::vector<std::vector<const float*>> sources(table.embeddings().size());
  std::vector<kernels::ColumnGradients> columns;
  for (size_t e = 0; e < sources.size(); ++e) {
    sources[e] = {zeros_.data(), sums_[e].data()};
    for (const RowGradients& shard : shards) sources[e].push_back(shard.matrices[e]);
    columns.push_back({table.embeddings()[e].width, sources[e]});
  }
  kernels::update_rows(rule, updates_, columns);
}

// Adds one update for each key of the partition that any shard has.
void TableUpdater::merge(size_t partition, std::span<const RowGradients> shards) {
  constexpr uint32_t kFree = UINT32_MAX;
  size_t terms = 0;
  for (const RowGradients& shard : shards) terms += shard.lookup->range_of(partition).size();
  seen_.resize(std::bit_ceil(8 * terms));
  std::ranges::fill(seen_, kFree);
  const size_t mask = seen_.size() - 1;
  uint32_t count = updates_.size();
  updates_.resize(count + terms);
  keys_.resize(count + terms);

  for (uint32_t shard = 0; shard < shards.size(); ++shard) {
    const Lookup& lookup = *shards[shard].lookup;
    const Range range = lookup.range_of(partition);
    for (uint32_t i = range.begin; i < range.end; ++i) {
      // As in Lookup, the key is entered as new in any case, to spare a branch.
      const uint64_t key = keys_[count] = lookup.distinct_keys()[i];
      updates_[count] = {const_cast<float*>(lookup.rows()[i]), {kZeros, 0}, {kZeros, 0}};
      size_t at = key & mask;
      while (keys_[std::min(seen_[at], count)] != key) at = (at + 1) & mask;
      const uint32_t place = seen_[at] = std::min(seen_[at], count);
      count += uint32_t{place == count};

      kernels::RowUpdate& update = updates_[place];
      if (update.b.source != kZeros) extra_terms_.push_back({place, update.b});
      update.b = update.a;
      update.a = {kFirstShard + shard, i};
    }
  }
  updates_.resize(count);
}

void TableUpdater::create_new_rows(Table& table) {
  new_rows_.resize(updates_.size());
  size_t count = 0;
  for (uint32_t i = 0; i < updates_.size(); ++i) {
    new_rows_[count] = i;
    count += size_t{updates_[i].row == nullptr};
  }
  new_rows_.resize(count);
  for (const uint32_t i : new_rows_) table.prepare_to_create(keys_[i]);
  for (const uint32_t i : new_rows_) updates_[i].row = table.create(keys_[i]);
}

// Two terms sum alike in any order. With more, absent ones are zeros at their places in the tree.
void TableUpdater::sum_extra_terms(const Table& table, std::span<const RowGradients> shards) {
  sums_.resize(table.embeddings().size());
  std::ranges::sort(extra_terms_, {}, &ExtraTerm::update);
  std::vector<const float*> terms(shards.size());
  uint32_t sum_count = 0;
  for (auto run = extra_terms_.begin(); run != extra_terms_.end(); ++sum_count) {
    const auto end = std::find_if(run, extra_terms_.end(),
                                  [&](ExtraTerm extra) { return extra.update != run->update; });
    kernels::RowUpdate& update = updates_[run->update];
    for (size_t e = 0; e < sums_.size(); ++e) {
      const size_t width = table.embeddings()[e].width;
      const auto place = [&](kernels::GradientRow term) {
        const size_t shard = term.source - kFirstShard;
        terms[shard] = shards[shard].matrices[e] + term.index * width;
      };
      std::ranges::fill(terms, zeros_.data());
      place(update.a);
      place(update.b);
      std::for_each(run, end, [&](ExtraTerm extra) { place(extra.term); });
      sums_[e].resize((sum_count + 1) * width);
      kernels::sum_tree(terms, std::span(sums_[e]).last(width));
    }
    update.a = {kSums, sum_count};
    update.b = {kZeros, 0};
    run = end;
  }
}

}  // namespace fitmill
