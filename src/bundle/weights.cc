#include "bundle/weights.h"

#include <ATen/ops/from_blob.h>
#include <xxhash.h>

#include <algorithm>

#include "bundle/safetensors.h"
#include "fitmill/base/error.h"
#include "fitmill/base/file.h"
#include "fitmill/base/text.h"
#include "fitmill/kernels/elementwise.h"
#include "fitmill/kernels/gather.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

constexpr const char* kIndex = "table.index";
constexpr const char* kPartitionSizes = "table.partition_sizes";
constexpr const char* kRows = "table.rows";

std::string name_for(uint64_t checksum) {
  return fmt::format("weights-{:016x}.safetensors", checksum);
}

class WeightsFile {
 public:
  explicit WeightsFile(const std::filesystem::path& folder)
      : folder_(folder), file_(folder / "weights") {
    XXH3_64bits_reset(&checksum_);
  }

  void append(std::string_view bytes) {
    constexpr size_t kPiece = size_t{512} << 10;  // Stays in the cache from hashing to writing.
    for (size_t at = 0; at < bytes.size(); at += kPiece) {
      const std::string_view piece = bytes.substr(at, kPiece);
      XXH3_64bits_update(&checksum_, piece.data(), piece.size());
      file_.append(piece);
    }
  }

  void append_weights(std::string_view name, std::span<const float> weights) {
    if (!kernels::all_finite(weights)) throw not_finite(fmt::format("a weight in {}", name));
    append(bytes_of(weights));
  }

  std::string commit() {
    std::string name = name_for(XXH3_64bits_digest(&checksum_));
    file_.commit_as(folder_ / name);
    return name;
  }

 private:
  XXH3_state_t checksum_{};
  std::filesystem::path folder_;
  AtomicFile file_;
};

void append_rows(const Table& table, WeightsFile& file) {
  Buffer<float> packed;
  std::vector<const float*> rows;
  for (size_t partition = 0; partition < kPartitions; ++partition) {
    for (const kernels::In& slab : table.slabs_of(partition)) {
      rows.resize(slab.count);
      for (size_t row = 0; row < slab.count; ++row) rows[row] = slab[row];
      packed.resize(slab.count * slab.width);
      const kernels::Out target{packed.data(), slab.count, slab.width, slab.width};
      kernels::gather_rows(rows, {&target, 1});
      file.append_weights(kRows, packed);
    }
  }
}

}  // namespace

std::string write_weights(const std::filesystem::path& folder, const Network& network) {
  const Table& table = network.table;
  const std::vector<NamedTensor> state = network.replica.state();
  std::vector<safetensors::Entry> entries{
      {kIndex, safetensors::kBytes, {std::ssize(table.index().bytes())}},
      {kPartitionSizes, safetensors::kIntegers, {kPartitions}},
      {kRows,
       safetensors::kFloats,
       {static_cast<int64_t>(table.size()), static_cast<int64_t>(table.width())}}};
  for (const auto& [name, tensor] : state)
    entries.push_back({name, safetensors::kFloats, tensor.sizes().vec()});

  std::array<int64_t, kPartitions> sizes{};
  for (size_t partition = 0; partition < kPartitions; ++partition)
    sizes[partition] = table.size_of(partition);

  WeightsFile file(folder);
  file.append(safetensors::header_for(entries));
  file.append(bytes_of(table.index().bytes()));
  file.append(bytes_of(sizes));
  append_rows(table, file);
  for (const auto& [name, tensor] : state) file.append_weights(name, floats_of(tensor));
  return file.commit();
}

std::string name_for_weights(std::span<const std::byte> file) {
  return name_for(XXH3_64bits(file.data(), file.size()));
}

Table attach_weights(std::span<const std::byte> file, const Replica& replica) {
  const safetensors::Reader reader(file);
  for (const auto& [name, tensor] : replica.state()) {
    if (tensor.sizes() != reader.shape_of(name))
      throw Error("the array {} does not fit the model", quote(name));
    const auto values = reader.read<float>(name, safetensors::kFloats);
    tensor.set_data(at::from_blob(const_cast<float*>(values.data()), tensor.sizes()));
  }
  return {replica.embeddings(), reader.read<std::byte>(kIndex, safetensors::kBytes),
          reader.read<int64_t>(kPartitionSizes, safetensors::kIntegers),
          reader.read<float>(kRows, safetensors::kFloats)};
}

}  // namespace fitmill
