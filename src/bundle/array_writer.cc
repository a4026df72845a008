#include "bundle/array_writer.h"

#include "fitmill/kernels/elementwise.h"
#include "fitmill/models/heads.h"

namespace fitmill {
namespace {

// Stays in the cache from hashing to writing.
constexpr size_t kPiece = size_t{512} << 10;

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

void ArrayWriter::append_partition_sizes(const WholeTable& table) {
  append(bytes_of(table.sizes()));
}

void ArrayWriter::append_array(const WholeTable& table, const TableArray& array) {
  if (table.split == nullptr)
    return for_each_piece(table.own, array, kAllPartitions,
                          [&](std::string_view piece) { append(piece); });
  const uint64_t offset =
      file_.leave_gap(array.bytes_before(kPartitions, table.own, table.sizes()));
  for (const WrittenPart& slice :
       table.split->write(array, std::filesystem::absolute(file_.draft()), offset))
    take_in(slice);
}

// The file's checksum is of all its bytes in order, so what others wrote has to be read back.
void ArrayWriter::take_in(const WrittenPart& slice) {
  const File draft(file_.draft());
  XXH3_state_t own{};
  XXH3_64bits_reset(&own);
  std::string piece;
  for (uint64_t at = 0; at < slice.size; at += kPiece) {
    piece.resize(std::min(kPiece, slice.size - at));
    draft.read_at(slice.offset + at, piece);
    for (XXH3_state_t* const state : {&own, &checksum_})
      XXH3_64bits_update(state, piece.data(), piece.size());
  }
  if (XXH3_64bits_digest(&own) == slice.checksum) return;
  throw Error(Location{folder_}, "this file system has not kept what another rank wrote")
      .with_hint("choose a --model-dir where machines may write to one file at once")
      .as_failure();
}

std::string ArrayWriter::commit() {
  std::string name = name_for(stem_, XXH3_64bits_digest(&checksum_));
  file_.commit_as(folder_ / name);
  return name;
}

safetensors::Entry partition_sizes_entry() {
  return {kPartitionSizes, safetensors::kIntegers, {kPartitions}};
}

safetensors::Entry rows_entry(const WholeTable& table, const char* name, size_t width) {
  return {name,
          safetensors::kFloats,
          {static_cast<int64_t>(table.size()), static_cast<int64_t>(width)}};
}

std::string name_for_arrays(std::string_view stem, std::span<const std::byte> file,
                            const std::function<void()>& between_pieces) {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (size_t at = 0; at < file.size(); at += kPiece) {
    if (at > 0 && between_pieces) between_pieces();
    XXH3_64bits_update(&state, &file[at], std::min(kPiece, file.size() - at));
  }
  return name_for(stem, XXH3_64bits_digest(&state));
}

}  // namespace fitmill
