#include "data/arrays/array_format.h"

#include <algorithm>

namespace fitmill {
namespace {

using FormatPointer = std::shared_ptr<const ArrayFormat>;

const Array& choose_features(const FileInfo& file, const std::vector<Array>& arrays,
                             const DataOptions& options) {
  const auto label = std::ranges::find(arrays, options.first_label(), &Array::name);
  if (label != arrays.end() && label->width() > 1) {
    throw Error(Location{file.path}, "expected one label in each row of {}, got {}",
                quote(label->name()), label->width())
        .with_hint("if they are one-hot, save their argmax");
  }
  std::vector<std::string> names;
  std::vector<const Array*> candidates;
  for (const Array& array : arrays) {
    names.push_back(array.name());
    const bool suits =
        array.width() > 1 && (label == arrays.end() || label->rows() == array.rows());
    if (options.array.empty() ? suits : array.name() == options.array) candidates.push_back(&array);
  }
  if (candidates.size() == 1) return *candidates[0];
  throw Error(Location{file.path}, "it is not clear which of {} holds the features",
              quote_some(names))
      .with_hint("name it in data.array, or name labels of as many rows with --label");
}

FormatPointer open_npz(const FileInfo& file, const std::vector<Array>& arrays,
                       const DataOptions& options) {
  const Array& features = choose_features(file, arrays, options);
  std::vector<Array> columns;
  std::vector<std::string> names;
  for (const Array& array : arrays) {
    if (&array == &features || array.width() > 1 || array.rows() != features.rows()) continue;
    if (!is_utf8(array.name()))
      throw Error(Location{file.path}, "the name {} is not UTF-8 text", quote(array.name()));
    columns.push_back(array);
    names.push_back(array.name());
  }
  return std::make_shared<ArrayFormat>(features, columns, names);
}

}  // namespace

ArrayFormat::ArrayFormat(Array features, std::vector<Array> columns, std::vector<std::string> names)
    : Format({.columns = std::move(names),
              .shape = features.shape().empty() ? std::vector<int64_t>{1} : features.shape()}),
      features_(std::move(features)),
      columns_(std::move(columns)) {}

void ArrayFormat::read(const FileInfo& /*info*/, const Chunk& chunk,
                       std::span<const size_t> columns, ChunkScratch& scratch, RawRows& out) const {
  const Range rows{chunk.offset, chunk.offset + chunk.row_count};
  ChunkText& memory = scratch.text;
  memory.values.resize(rows.size() * features_.width());
  features_.read(rows, memory.values.data());
  memory.cells.clear();
  for (size_t row = rows.begin; row < rows.end; ++row) {
    for (const size_t column : columns) memory.cells.add(columns_[column].spell(row));
  }
  out.count = rows.size();
  out.dense = memory.values;
  out.columns.clear();
  for (size_t i = 0; i < columns.size(); ++i)
    out.columns.push_back(memory.cells.column(i, columns.size()));
}

std::vector<Chunk> ArrayFormat::split(const FileInfo& /*info*/, const Chunk& chunk) const {
  std::vector<Chunk> rows;
  rows.reserve(chunk.row_count);
  for (size_t i = 0; i < chunk.row_count; ++i) {
    rows.push_back({.offset = chunk.offset + i,
                    .first_row = chunk.first_row + i,
                    .file = chunk.file,
                    .row_count = 1});
  }
  return rows;
}

std::vector<FormatPointer> pair_arrays(std::span<const FileInfo> files, const DataOptions& options,
                                       std::span<uint64_t> checksums) {
  std::vector<FormatPointer> formats(files.size());
  std::vector<std::pair<size_t, Array>> features;
  std::vector<std::pair<size_t, Array>> labels;
  for (size_t file = 0; file < files.size(); ++file) {
    const std::vector<Array> arrays = load_arrays(files[file], options, checksums[file]);
    if (arrays[0].name().empty()) {
      (arrays[0].width() > 1 ? features : labels).emplace_back(file, arrays[0]);
    } else {
      formats[file] = open_npz(files[file], arrays, options);
    }
  }
  if (!labels.empty() && labels.size() != features.size()) {
    throw Error(Location{files[labels[0].first].path},
                "{} file(s) of labels cannot be paired with {} of features", labels.size(),
                features.size())
        .with_hint(
            "an array of one value a row is taken for labels; give one for each array of features");
  }
  for (size_t i = 0; i < features.size(); ++i) {
    const auto& [file, array] = features[i];
    std::vector<Array> columns;
    if (!labels.empty()) columns.push_back(labels[i].second);
    if (!labels.empty() && columns[0].rows() != array.rows()) {
      throw Error(Location{files[file].path}, "it has {} rows, and its labels in {} have {}",
                  with_commas(array.rows()), quote(files[labels[i].first].path),
                  with_commas(columns[0].rows()));
    }
    formats[file] = std::make_shared<ArrayFormat>(
        array, columns, std::vector(columns.size(), options.first_label("label")));
  }
  return formats;
}

}  // namespace fitmill
