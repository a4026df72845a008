#include "estimator/chunk_scorer.h"

namespace fitmill {

std::vector<std::vector<size_t>> group_chunks(const Source& source, const RowSet& rows) {
  constexpr size_t kGroupRows = 384;
  constexpr size_t kMostChunks = 16;
  std::vector<std::vector<size_t>> groups;
  size_t group_rows = kGroupRows;
  for (size_t chunk = 0; chunk < source.chunks().size(); ++chunk) {
    const size_t count = rows.count_in(source.chunks()[chunk].rows());
    if (count == 0) continue;
    if (group_rows >= kGroupRows || groups.back().size() == kMostChunks) {
      groups.emplace_back();
      group_rows = 0;
    }
    groups.back().push_back(chunk);
    group_rows += count;
  }
  return groups;
}

}  // namespace fitmill
