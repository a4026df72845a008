#include "fitmill/data/holdout.h"

#include <algorithm>
#include <functional>
#include <mutex>

#include "fitmill/base/random.h"
#include "fitmill/data/chunk_reader.h"
#include "fitmill/features/keys.h"
#include "fitmill/features/timestamp.h"

namespace fitmill {
namespace {

struct RankedRow {
  double rank;
  uint64_t row;

  auto operator<=>(const RankedRow&) const = default;
};

using Ranker = std::function<double(const RawRows& rows, size_t row)>;

// The `count` rows that rank highest, from the top down.
std::vector<RankedRow> top_rows(const Source& source, const std::string& column, size_t count,
                                const Ranker& rank, ThreadPool& pool) {
  std::vector<RankedRow> top;
  const auto keep_top = [&] {
    if (top.size() <= count) return;
    std::ranges::nth_element(top, top.begin() + count, std::greater());
    top.resize(count);
  };
  std::mutex mutex;
  for_each_chunk(source, column, pool, [&](const Chunk& chunk, const RawRows& rows) {
    std::vector<RankedRow> ranked(rows.count);
    for (size_t row = 0; row < rows.count; ++row)
      ranked[row] = {rank(rows, row), chunk.first_row + row};
    const std::scoped_lock lock(mutex);
    top.insert(top.end(), ranked.begin(), ranked.end());
    if (top.size() > 2 * count) keep_top();
  });
  keep_top();
  std::ranges::sort(top, std::greater());
  return top;
}

// The count nearest to `wanted` that parts no rows of equal rank, or 0 if there is none.
size_t clean_cut(std::span<const RankedRow> top, size_t wanted) {
  const auto distance = [&](size_t cut) { return std::max(cut, wanted) - std::min(cut, wanted); };
  size_t best = 0;
  for (size_t cut = 1; cut < top.size(); ++cut) {
    if (top[cut].rank != top[cut - 1].rank && (best == 0 || distance(cut) < distance(best)))
      best = cut;
  }
  return best;
}

}  // namespace

Holdout hold_out(const Source& source, const HoldoutOptions& options, uint64_t seed,
                 ThreadPool& pool) {
  const size_t total = source.row_count();
  const size_t wanted = std::min<size_t>(options.max_rows, total * options.fraction);
  const bool by_time = !options.time_column.empty();
  if (by_time && !options.group_column.empty()) {
    throw Error("valid.time_column and valid.group_column cannot both be set");
  }
  seed = derive_seed(seed, SeedUse::kHoldout);
  const std::string& column = by_time ? options.time_column : options.group_column;
  // Runs are longer in large data, so that validation reads few chunks.
  if (column.empty() || wanted == 0)
    return {RowSet::in_runs(total, wanted, std::min<size_t>(wanted, 1024), seed), "at random"};

  const Ranker time_of = [&](const RawRows& rows, size_t row) {
    if (const auto time = parse_timestamp(rows.columns[0][row])) return *time;
    throw not_a_time(rows.locate(row), column, rows.columns[0][row]);
  };
  const Ranker lot_of = [&, space = KeySpace("")](const RawRows& rows, size_t row) -> double {
    return derive_seed(seed, space.of_text(rows.columns[0][row])) >> 11;
  };
  const size_t most = std::min<size_t>(options.max_rows, total / 2);
  const auto top = top_rows(source, column, most + 1, by_time ? time_of : lot_of, pool);

  size_t count = clean_cut(top, wanted);
  Holdout holdout{RowSet(total), fmt::format("{} by {}", by_time ? "the latest" : "in whole groups",
                                             quote(column))};
  if (count == 0 && by_time && most < total / 2) {
    count = wanted;
    holdout.method += ", and then by their place in the files";
  }
  if (count == 0) {
    throw Error("cannot hold out rows by column {}: over {} rows have one value", quote(column),
                with_commas(most))
        .with_hint("name a column with more values, or give validation files with --valid");
  }
  for (size_t i = 0; i < count; ++i) holdout.rows.insert(top[i].row);
  return holdout;
}

}  // namespace fitmill
