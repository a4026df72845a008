#include "fitmill/data/column_keys.h"

#include <mutex>

#include "fitmill/data/chunk_reader.h"

namespace fitmill {

ColumnKeys read_column_keys(const Source& source, const RowSet& rows, const std::string& column,
                            size_t most_names, ThreadPool& pool) {
  ColumnKeys found{std::vector<Key>(source.row_count())};
  const KeySpace space("");
  std::mutex mutex;
  for_each_chunk(source, column, pool, [&](const Chunk& chunk, const RawRows& raw) {
    Key* const keys = &found.keys[chunk.first_row];
    space.of_column(raw.columns[0], raw.count, keys, 1);
    if (most_names == 0) return;
    const std::scoped_lock lock(mutex);
    for (size_t row = 0; row < raw.count; ++row) {
      if (rows.contains(chunk.first_row + row))
        found.names.try_emplace(keys[row], canonical(raw.columns[0][row]));
    }
    if (found.names.size() > most_names) {
      throw Error("column {} has over {} values, too many to slice by", quote(column),
                  with_commas(most_names));
    }
  });
  size_t count = 0;
  for (size_t row = 0; row < found.keys.size(); ++row) {
    if (rows.contains(row)) found.keys[count++] = found.keys[row];
  }
  found.keys.resize(count);
  return found;
}

}  // namespace fitmill
