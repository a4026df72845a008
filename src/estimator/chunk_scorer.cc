#include "estimator/chunk_scorer.h"

namespace fitmill {

std::vector<std::vector<size_t>> group_chunks(const Source& source, const RowSet& rows,
                                              const Network& network) {
  const size_t least_rows = network.rows_at_once(384);
  const size_t most_chunks = least_rows / 24;
  std::vector<std::vector<size_t>> groups;
  size_t group_rows = least_rows;
  for (size_t chunk = 0; chunk < source.chunks().size(); ++chunk) {
    const size_t count = rows.count_in(source.chunks()[chunk].rows());
    if (count == 0) continue;
    if (group_rows >= least_rows || groups.back().size() == most_chunks) {
      groups.emplace_back();
      group_rows = 0;
    }
    groups.back().push_back(chunk);
    group_rows += count;
  }
  return groups;
}

}  // namespace fitmill
