#include "features/fit_sparse.h"

#include <algorithm>

namespace fitmill {

size_t count_sparse_fields(const Sample& sample, const FeatureOptions& options) {
  const auto& starts = sample.rows.sparse.starts;
  if (sample.schema.names_fields) {
    const auto fields = sample.rows.sparse.fields;
    if (options.sparse_fields == "bag" || fields.empty()) return 1;
    return std::ranges::max(fields) + 1;
  }
  if (options.sparse_fields != "auto" && options.sparse_fields != "bag") {
    const size_t count = parse<size_t>(canonical(options.sparse_fields)).value_or(0);
    if (count < 1 || count > kMostSparseFields) {
      throw Error("features.sparse_fields: expected auto, bag or 1 to {}, got {}",
                  kMostSparseFields, quote(options.sparse_fields));
    }
    for (size_t row = 0; row < sample.rows.count; ++row) {
      if (const size_t entries = starts[row + 1] - starts[row]; entries != count) {
        throw Error(sample.rows.locate(row), "expected {} entries, got {}", count, entries)
            .with_hint("if rows differ in length, set features.sparse_fields=bag");
      }
    }
    return count;
  }
  const size_t length = starts[1] - starts[0];
  const auto differs = [&](uint32_t start, uint32_t end) { return end - start != length; };
  const bool is_fixed = std::ranges::adjacent_find(starts, differs) == starts.end();
  const bool by_position =
      options.sparse_fields == "auto" && is_fixed && length <= kMostSparseFields;
  return by_position ? std::max<size_t>(length, 1) : 1;
}

}  // namespace fitmill
