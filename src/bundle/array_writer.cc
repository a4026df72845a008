#include "bundle/array_writer.h"

#include "fitmill/kernels/elementwise.h"
#include "fitmill/kernels/gather.h"
#include "fitmill/models/heads.h"

namespace fitmill {
namespace {

std::string name_for(std::string_view stem, uint64_t checksum) {
  return fmt::format("{}-{:016x}.safetensors", stem, checksum);
}

}  // namespace

ArrayWriter::ArrayWriter(const std::filesystem::path& folder, std::string stem,
                         std::span<const safetensors::Entry> entries)
    : folder_(folder), stem_(std::move(stem)), file_(folder / stem_) {
  XXH3_64bits_reset(&checksum_);
  append(safetensors::header_for(entries));
}

void ArrayWriter::append(std::string_view bytes) {
  constexpr size_t kPiece = size_t{512} << 10;  // Stays in the cache from hashing to writing.
  for (size_t at = 0; at < bytes.size(); at += kPiece) {
    const std::string_view piece = bytes.substr(at, kPiece);
    XXH3_64bits_update(&checksum_, piece.data(), piece.size());
    file_.append(piece);
  }
}

void ArrayWriter::append_floats(std::span<const float> values, std::string_view what) {
  if (!kernels::all_finite(values)) throw not_finite(fmt::format("a value in {}", what));
  append(bytes_of(values));
}

void ArrayWriter::append_partition_sizes(const Table& table) {
  std::array<int64_t, kPartitions> sizes{};
  for (size_t partition = 0; partition < kPartitions; ++partition)
    sizes[partition] = table.size_of(partition);
  append(bytes_of(sizes));
}

void ArrayWriter::append_rows(const Table& table, std::optional<Range> columns,
                              std::string_view what) {
  const Range taken = columns.value_or(Range{0, table.width()});
  Buffer<float> packed;
  std::vector<const float*> rows;
  for (size_t partition = 0; partition < kPartitions; ++partition) {
    for (const kernels::In& slab : table.slabs_of(partition)) {
      rows.resize(slab.count);
      for (size_t row = 0; row < slab.count; ++row) rows[row] = slab[row] + taken.begin;
      packed.resize(slab.count * taken.size());
      const kernels::Out target{packed.data(), slab.count, taken.size(), taken.size()};
      columns ? kernels::gather_rows(rows, {&target, 1}) : table.read(rows, {&target, 1});
      append_floats(packed, what);
    }
  }
}

std::string ArrayWriter::commit() {
  std::string name = name_for(stem_, XXH3_64bits_digest(&checksum_));
  file_.commit_as(folder_ / name);
  return name;
}

safetensors::Entry partition_sizes_entry() {
  return {kPartitionSizes, safetensors::kIntegers, {kPartitions}};
}

safetensors::Entry rows_entry(const Table& table, const char* name, size_t width) {
  return {name,
          safetensors::kFloats,
          {static_cast<int64_t>(table.size()), static_cast<int64_t>(width)}};
}

std::string name_for_arrays(std::string_view stem, std::span<const std::byte> file,
                            const std::function<void()>& between_pieces) {
  constexpr size_t kPiece = size_t{1} << 20;
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (size_t at = 0; at < file.size(); at += kPiece) {
    if (at > 0 && between_pieces) between_pieces();
    XXH3_64bits_update(&state, &file[at], std::min(kPiece, file.size() - at));
  }
  return name_for(stem, XXH3_64bits_digest(&state));
}

}  // namespace fitmill
