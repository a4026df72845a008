#include "fitmill/data/dataset.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "data/cache.h"

namespace fitmill {
namespace {

std::vector<std::string> features_then_targets(const Encoder& encoder, const Targets& targets) {
  std::vector<std::string> names = encoder.encoding().feature_names();
  std::ranges::copy(targets.columns(), std::back_inserter(names));
  return names;
}

}  // namespace

Dataset::Dataset(const Source& source, const Encoder& encoder, Targets targets, size_t threads)
    : source_(source),
      encoder_(encoder),
      targets_(std::move(targets)),
      reader_(source, features_then_targets(encoder, targets_), threads) {}

Dataset::~Dataset() = default;

void Dataset::use_cache(const CacheOptions& options, bool will_recur) {
  // Arrays are read as quickly as their cache would be.
  if (!source_.schema().shape.empty()) return;
  const nlohmann::json encoding{encoder_.encoding(), targets_.labels, targets_.weight_column};
  cache_ = std::make_unique<Cache>(options, source_.identity() + encoding.dump(),
                                   source_.chunks().size(), will_recur,
                                   (bytes_per_row() + 1) * source_.row_count() + 4096);
}

size_t Dataset::bytes_per_row() const {
  const size_t regular =
      encoder_.keys_per_row() * sizeof(Key) + (layout().numbers + 1) * sizeof(float);
  if (!layout().is_ragged()) return regular;
  uint64_t text = 0;
  if (source_.schema().is_table()) {
    for (const Chunk& chunk : source_.chunks()) text += chunk.size;
    // A list's item takes at least two bytes as text, and twelve as a key and a value.
    return 2 * regular + 6 * text / (source_.row_count() + 1);
  }
  for (const FileInfo& file : source_.files()) text += file.size;
  // An entry takes at least four bytes as text, and twelve as a key and a value.
  return 3 * text / (source_.row_count() + 1) + (layout().fields + 2) * sizeof(uint32_t);
}

void Dataset::read(size_t chunk, size_t thread, Batch& out) {
  if (cache_ && cache_->read(chunk, out)) return;
  const RawRows& rows = reader_.read(source_.chunks()[chunk], thread);
  encoder_.encode(rows, out);
  targets_.encode(rows, out);
  if (cache_) cache_->write(chunk, out);
}

bool sift_for(const Encoder& encoder, const Targets& targets, std::span<const std::string> others,
              Source& source, ThreadPool& pool) {
  std::vector<std::string> columns = encoder.encoding().feature_names();
  columns.insert(columns.end(), others.begin(), others.end());
  std::ranges::copy(targets.columns(), std::back_inserter(columns));
  for (const Feature& feature : encoder.encoding().features) {
    if (feature.list || feature.vector || source.type_of(feature.name) != CellType::kList) continue;
    throw Error("column {} holds lists, and the model takes it for a {}", quote(feature.name),
                name_of(feature.role()))
        .with_hint("train with it in features.list or features.vector");
  }
  const auto encode = [&](const RawRows& rows) {
    thread_local Batch batch;
    encoder.encode(rows, batch);
    targets.encode(rows, batch);
  };
  return source.sift(columns, encode, pool);
}

void Dataset::expect(size_t chunk, size_t thread) {
  if (!cache_ || !cache_->expect(chunk)) reader_.expect(source_.chunks()[chunk], thread);
}

}  // namespace fitmill
