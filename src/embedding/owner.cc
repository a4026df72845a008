#include "fitmill/embedding/owner.h"

#include <algorithm>
#include <bit>

#include "fitmill/kernels/elementwise.h"
#include "fitmill/kernels/gather.h"

namespace fitmill {
namespace {

// A gradient's source is one of these two, or else a shard.
constexpr uint32_t kZeros = 0;
constexpr uint32_t kSums = 1;
constexpr uint32_t kFirstShard = 2;

}  // namespace

PartitionCounts count_keys_in(std::span<const ShardRows> shards, Range partitions) {
  PartitionCounts counts{};
  for (const ShardRows& shard : shards) {
    for (size_t p = partitions.begin; p < partitions.end; ++p)
      counts[p] += shard.keys->range_of({p, p + 1}).size();
  }
  return counts;
}

void Owner::fetch(Table& table, std::span<const ShardRows> shards) {
  keys_.clear();
  terms_.clear();
  extra_terms_.clear();
  entries_.resize(shards.size());
  for (auto& entries : entries_) entries.clear();
  for (size_t p = partitions_.begin; p < partitions_.end; ++p) merge(p, shards, table.index());
  rows_.resize(keys_.size());
  table.find(keys_, {const_cast<const float**>(rows_.data()), rows_.size()});
  table.catch_up(rows_);

  std::vector<kernels::Out> targets(table.embeddings().size());
  for (size_t shard = 0; shard < shards.size(); ++shard) {
    const Range range = shards[shard].keys->range_of(partitions_);
    for (size_t e = 0; e < targets.size(); ++e) {
      const size_t width = table.embeddings()[e].width;
      targets[e] = {shards[shard].matrices[e] + range.begin * width, range.size(), width, width};
      // A fill takes over lines that another core has read at a fifth of the cost of plain stores.
      std::fill_n(targets[e].data, range.size() * width, 0.0F);
    }
    shard_rows_.resize(range.size());
    std::ranges::transform(entries_[shard], shard_rows_.begin(),
                           [&](uint32_t entry) { return rows_[entry]; });
    kernels::gather_rows(shard_rows_, targets);
  }
}

// Adds an entry for each key of the partition that any shard has.
void Owner::merge(size_t partition, std::span<const ShardRows> shards, const KeyIndex& index) {
  constexpr uint32_t kFree = UINT32_MAX;
  size_t total = 0;
  for (const ShardRows& shard : shards)
    total += shard.keys->range_of({partition, partition + 1}).size();
  seen_.resize(std::bit_ceil(16 * total));
  std::ranges::fill(seen_, kFree);
  uint32_t count = keys_.size();
  keys_.resize(count + total);
  terms_.resize(count + total);
  std::fill_n(terms_.begin() + count, total, kernels::GradientTerms{{kZeros, 0}, {kZeros, 0}});

  const size_t mask = seen_.size() - 1;
  uint32_t* const seen = seen_.data();
  uint64_t* const keys = keys_.data();
  kernels::GradientTerms* const terms = terms_.data();
  for (uint32_t shard = 0; shard < shards.size(); ++shard) {
    const uint64_t* const shard_keys = shards[shard].keys->keys().data();
    const Range range = shards[shard].keys->range_of({partition, partition + 1});
    entries_[shard].resize(entries_[shard].size() + range.size());
    const std::span<uint32_t> entries = std::span(entries_[shard]).last(range.size());
    for (uint32_t i = range.begin; i < range.end; ++i) {
      // As in DistinctKeys, the key is entered as new in any case, to spare a branch.
      const uint64_t key = keys[count] = shard_keys[i];
      index.prefetch(key);
      size_t at = key & mask;
      while (keys[std::min(seen[at], count)] != key) at = (at + 1) & mask;
      const uint32_t entry = entries[i - range.begin] = seen[at] = std::min(seen[at], count);
      count += uint32_t{entry == count};

      if (terms[entry].b.source != kZeros) extra_terms_.push_back({entry, terms[entry].b});
      terms[entry].b = terms[entry].a;
      terms[entry].a = {kFirstShard + shard, i};
    }
  }
  keys_.resize(count);
  terms_.resize(count);
}

void Owner::update(Table& table, std::span<const ShardRows> shards, const kernels::UpdateRule& rule,
                   const KeyCounts* counts) {
  zeros_.resize(table.width(), 0.0F);
  create_new_rows(table, counts);
  sum_extra_terms(table, shards);

  std::vector<std::vector<const float*>> sources(table.embeddings().size());
  std::vector<kernels::ColumnGradients> columns;
  for (size_t e = 0; e < sources.size(); ++e) {
    sources[e] = {zeros_.data(), sums_[e].data()};
    for (const ShardRows& shard : shards) sources[e].push_back(shard.matrices[e]);
    columns.push_back({table.embeddings()[e].width, sources[e]});
  }
  kernels::update_rows(rule, rows_, terms_.data(), columns);
  table.mark_used(rows_, rule.step);
}

void Owner::create_new_rows(Table& table, const KeyCounts* counts) {
  new_rows_.resize(rows_.size());
  size_t count = 0;
  for (uint32_t i = 0; i < rows_.size(); ++i) {
    new_rows_[count] = i;
    count += size_t{rows_[i] == nullptr};
  }
  new_rows_.resize(count);
  for (const uint32_t i : new_rows_) table.index().prefetch(keys_[i]);
  discarded_.assign(table.stride(), 0.0F);
  for (const uint32_t i : new_rows_) {
    const bool is_admitted = counts == nullptr || counts->admits(keys_[i]);
    rows_[i] = is_admitted ? table.create(keys_[i]) : discarded_.data();
  }
}

// Two terms sum alike in any order. With more, absent ones are zeros at their places in the tree.
void Owner::sum_extra_terms(const Table& table, std::span<const ShardRows> shards) {
  sums_.resize(table.embeddings().size());
  std::ranges::sort(extra_terms_, {}, &ExtraTerm::update);
  std::vector<const float*> by_shard(shards.size());
  uint32_t sum_count = 0;
  for (auto run = extra_terms_.begin(); run != extra_terms_.end(); ++sum_count) {
    const auto end = std::find_if(run, extra_terms_.end(),
                                  [&](ExtraTerm extra) { return extra.update != run->update; });
    kernels::GradientTerms& terms = terms_[run->update];
    for (size_t e = 0; e < sums_.size(); ++e) {
      const size_t width = table.embeddings()[e].width;
      const auto place = [&](kernels::GradientRow term) {
        const size_t shard = term.source - kFirstShard;
        by_shard[shard] = shards[shard].matrices[e] + term.index * width;
      };
      std::ranges::fill(by_shard, zeros_.data());
      place(terms.a);
      place(terms.b);
      std::for_each(run, end, [&](ExtraTerm extra) { place(extra.term); });
      sums_[e].resize((sum_count + 1) * width);
      kernels::sum_tree(by_shard, std::span(sums_[e]).last(width));
    }
    terms = {{kSums, sum_count}, {kZeros, 0}};
    run = end;
  }
}

}  // namespace fitmill
