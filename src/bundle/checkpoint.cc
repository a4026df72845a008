#include "fitmill/bundle/checkpoint.h"

#include <algorithm>

#include "bundle/array_writer.h"
#include "bundle/files.h"
#include "bundle/weights.h"
#include "fitmill/base/checksum.h"
#include "fitmill/base/json.h"
#include "fitmill/models/network.h"

namespace fitmill {
namespace {

constexpr int kCheckpointFormat = 1;
constexpr const char* kLastUsed = "table.last_used";
constexpr const char* kOptimizerStem = "optimizer";

std::string dense_name(size_t parameter) { return fmt::format("dense.{}", parameter); }

// The columns of a table that a checkpoint holds besides its bundle, by the names of their arrays.
// A bundle has the present weights, which for a table that decays are not the stored ones.
std::vector<std::pair<const char*, Range>> columns_of(const Table& table, Restore what) {
  std::vector<std::pair<const char*, Range>> columns{{"table.state", table.state_columns()}};
  if (what == Restore::kAll && table.stamp_columns().size() > 0)
    columns.insert(columns.end(), {{"table.stamps", table.stamp_columns()},
                                   {"table.stored_rows", {0, table.width()}}});
  if (table.use_columns().size() > 0) columns.emplace_back(kLastUsed, table.use_columns());
  return columns;
}

std::string write_state(const std::filesystem::path& folder, const WholeTable& table,
                        DenseState dense) {
  const auto parts = columns_of(table.own, Restore::kAll);
  std::vector entries{partition_sizes_entry()};
  for (const auto& [name, columns] : parts)
    entries.push_back(rows_entry(table, name, columns.size()));
  for (size_t i = 0; i < dense.size(); ++i)
    entries.push_back({dense_name(i), safetensors::kFloats, {std::ssize(dense[i])}});
  ArrayWriter file(folder, kOptimizerStem, entries);
  file.append_partition_sizes(table);
  for (const auto& [name, columns] : parts)
    file.append_array(table, {name, TableArray::Kind::kColumns, columns});
  for (const std::span<float> state : dense) file.append_floats(state, "the optimizer's state");
  return file.commit();
}

// The index names the other files by their checksums, and has one of its own.
void write_index(const std::filesystem::path& folder, const nlohmann::json& contents) {
  write_checked_json(folder / kCheckpointIndexName, "contents", contents);
}

nlohmann::json read_index(const std::filesystem::path& folder) {
  if (const auto index =
          read_checked_json(folder / kCheckpointIndexName, "contents", kLargestManifest))
    return *index;
  throw Error("{} does not match its checksum", kCheckpointIndexName);
}

std::string manifest_checksum(const std::filesystem::path& folder) {
  return checksum_of(File(folder / kManifestName).read_all(kLargestManifest));
}

}  // namespace

std::string save_checkpoint(const std::filesystem::path& folder, const Snapshot& model,
                            DenseState dense, const nlohmann::json& progress, ThreadPool& pool) {
  std::string weights;
  std::string optimizer;
  pool.run(2, [&](size_t task, size_t /*thread*/) {
    if (task == 0) {
      weights = write_bundle(folder, model);
    } else {
      optimizer = write_state(folder, {model.network.table, model.split_table}, dense);
    }
  });
  write_index(folder, {{"format", kCheckpointFormat},
                       {"manifest", manifest_checksum(folder)},
                       {"weights", weights},
                       {"optimizer", optimizer},
                       {"progress", progress}});
  return weights;
}

void update_checkpoint(const std::filesystem::path& folder, const nlohmann::json& progress) {
  nlohmann::json contents = read_index(folder);
  if (std::exchange(contents["progress"], progress) != progress) write_index(folder, contents);
}

std::optional<std::string> find_damage(const std::filesystem::path& folder) try {
  const nlohmann::json index = read_index(folder);
  if (index.at("format") != kCheckpointFormat) return std::nullopt;
  if (index.at("manifest") != manifest_checksum(folder))
    throw Error("{} does not match its checksum", kManifestName);
  for (const char* const stem : {kWeightsStem, kOptimizerStem}) {
    const std::string name = index.at(stem);
    if (name != name_for_arrays(stem, File(folder / name).map().bytes()))
      throw Error("{} does not match its checksum", printable(name));
  }
  return std::nullopt;
} catch (const Error& error) {
  return error.what();
} catch (const nlohmann::json::exception&) {
  return fmt::format("{} is not sound JSON", kCheckpointIndexName);
}

Checkpoint::Checkpoint(std::filesystem::path folder) : folder_(std::move(folder)) {
  const nlohmann::json index = read_index(folder_);
  if (index.at("format") != kCheckpointFormat)
    throw later_format(index["format"], kCheckpointFormat).at({folder_});
  weights_ = folder_ / index.at(kWeightsStem).get<std::string>();
  progress_ = index.at("progress");
  optimizer_ = File(folder_ / index.at(kOptimizerStem).get<std::string>()).map();
}

void Checkpoint::load_state(Table& table, DenseState dense, Restore what) const {
  const safetensors::Reader reader(optimizer_.bytes());
  const auto mismatch = [&] {
    return Error(Location{folder_}, "the optimizer's state does not fit the model");
  };
  const auto sizes = reader.read<int64_t>(kPartitionSizes, safetensors::kIntegers);
  // By key, since eviction moves rows and a GPU makes them in any order.
  const Mapping weights = File(weights_).map();
  const KeyIndex index = index_in(weights.bytes());
  for (const auto& [name, columns] : columns_of(table, what)) {
    // A parent may have had no limit on its table.
    if (std::string_view(name) == kLastUsed && !reader.has(name)) continue;
    const size_t width = columns.size();
    if (sizes.size() != kPartitions || !reader.has(name) ||
        std::cmp_not_equal(reader.shape_of(name).at(1), width))
      throw mismatch();
    auto rows = reader.read<float>(name, safetensors::kFloats);
    for (size_t partition = 0; partition < kPartitions && width > 0; ++partition) {
      const size_t count = sizes[partition];
      if (count > rows.size() / width) throw mismatch();
      if (table.size_of(partition) > 0)
        table.set_columns(index.keys_of(partition, count), columns.begin,
                          {rows.data(), count, width, width});
      rows = rows.subspan(count * width);
    }
  }
  for (size_t i = 0; i < dense.size(); ++i) {
    if (!reader.has(dense_name(i))) throw mismatch();
    const auto state = reader.read<float>(dense_name(i), safetensors::kFloats);
    if (state.size() != dense[i].size()) throw mismatch();
    std::ranges::copy(state, dense[i].begin());
  }
}

}  // namespace fitmill
