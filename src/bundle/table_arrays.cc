#include "bundle/table_arrays.h"

#include <fcntl.h>
#include <xxhash.h>

#include <numeric>

#include "fitmill/base/file.h"
#include "fitmill/kernels/elementwise.h"
#include "fitmill/kernels/gather.h"
#include "fitmill/models/heads.h"

namespace fitmill {
namespace {

using Kind = TableArray::Kind;

Range columns_of(const TableArray& array, const Table& table) {
  return array.kind == Kind::kColumns ? array.columns : Range{0, table.width()};
}

}  // namespace

uint64_t TableArray::bytes_before(size_t partition, const Table& table,
                                  const PartitionCounts& sizes) const {
  if (kind == Kind::kIndex) return table.index().bytes({0, partition}).size();
  return std::reduce(sizes.begin(), sizes.begin() + partition) * columns_of(*this, table).size() *
         sizeof(float);
}

void for_each_piece(const Table& table, const TableArray& array, Range partitions,
                    const std::function<void(std::string_view)>& take) {
  if (array.kind == Kind::kIndex) return take(bytes_of(table.index().bytes(partitions)));
  const Range taken = columns_of(array, table);
  Buffer<float> packed;
  std::vector<const float*> rows;
  for (size_t partition = partitions.begin; partition < partitions.end; ++partition) {
    for (const kernels::In& slab : table.slabs_of(partition)) {
      rows.resize(slab.count);
      for (size_t row = 0; row < slab.count; ++row) rows[row] = slab[row] + taken.begin;
      packed.resize(slab.count * taken.size());
      const kernels::Out target{packed.data(), slab.count, taken.size(), taken.size()};
      array.kind == Kind::kColumns ? kernels::gather_rows(rows, {&target, 1})
                                   : table.read(rows, {&target, 1});
      if (!kernels::all_finite(packed)) throw not_finite("a value in " + array.name);
      take(bytes_of(packed));
    }
  }
}

WrittenPart write_slice(const Table& table, const TableArray& array, Range partitions,
                        const std::filesystem::path& file, uint64_t offset) {
  const File target(file, O_WRONLY);
  WrittenPart slice{offset};
  XXH3_state_t checksum{};
  XXH3_64bits_reset(&checksum);
  for_each_piece(table, array, partitions, [&](std::string_view piece) {
    XXH3_64bits_update(&checksum, piece.data(), piece.size());
    target.write_at(offset + slice.size, piece);
    slice.size += piece.size();
  });
  target.sync();
  slice.checksum = XXH3_64bits_digest(&checksum);
  return slice;
}

size_t WholeTable::size() const {
  const PartitionCounts counts = sizes();
  return std::reduce(counts.begin(), counts.end());
}

}  // namespace fitmill
