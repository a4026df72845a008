#include "bundle/weights.h"

#include <ATen/ops/from_blob.h>

#include <algorithm>

#include "bundle/array_writer.h"
#include "bundle/files.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

constexpr const char* kIndex = "table.index";
constexpr const char* kRows = "table.rows";

safetensors::Type type_of(const at::Tensor& tensor) {
  return tensor.is_floating_point() ? safetensors::kFloats : safetensors::kIntegers;
}

}  // namespace

std::string write_weights(const std::filesystem::path& folder, const Network& network,
                          SplitTable* split_table) {
  const WholeTable table{network.table, split_table};
  const std::vector<NamedTensor> state = network.replica.state();
  // Integers come before all floats, where they are aligned.
  std::vector<safetensors::Entry> entries{
      {kIndex, safetensors::kBytes, {std::ssize(table.own.index().bytes())}}};
  const auto list = [&](bool floats) {
    for (const auto& [name, tensor] : state) {
      if (tensor.is_floating_point() == floats)
        entries.push_back({name, type_of(tensor), tensor.sizes().vec()});
    }
  };
  list(false);
  entries.insert(entries.end(),
                 {partition_sizes_entry(), rows_entry(table, kRows, table.own.width())});
  list(true);

  ArrayWriter file(folder, kWeightsStem, entries);
  file.append_array(table, {kIndex, TableArray::Kind::kIndex});
  for (const auto& [name, tensor] : state) {
    if (!tensor.is_floating_point())
      file.append({static_cast<const char*>(tensor.data_ptr()), tensor.nbytes()});
  }
  file.append_partition_sizes(table);
  file.append_array(table, {kRows, TableArray::Kind::kWeights});
  for (const auto& [name, tensor] : state) {
    if (tensor.is_floating_point()) file.append_floats(floats_of(tensor), name);
  }
  return file.commit();
}

KeyIndex index_in(std::span<const std::byte> file) {
  return KeyIndex(safetensors::Reader(file).read<std::byte>(kIndex, safetensors::kBytes));
}

Table attach_weights(std::span<const std::byte> file, const Replica& replica) {
  const safetensors::Reader reader(file);
  for (const auto& [name, tensor] : replica.state()) {
    if (!reader.has(name) || tensor.sizes() != reader.shape_of(name))
      throw Error("the model's {} is not among its weights, or has another shape there",
                  quote(name));
    const auto bytes = reader.read<std::byte>(name, type_of(tensor));
    tensor.set_data(
        at::from_blob(const_cast<std::byte*>(bytes.data()), tensor.sizes(), tensor.scalar_type()));
  }
  return {replica.embeddings(), reader.read<std::byte>(kIndex, safetensors::kBytes),
          reader.read<int64_t>(kPartitionSizes, safetensors::kIntegers),
          reader.read<float>(kRows, safetensors::kFloats)};
}

}  // namespace fitmill
