#include "fitmill/data/source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "data/arrays/array_format.h"
#include "data/partitions.h"
#include "data/records/decoding.h"
#include "data/text/detect.h"
#include "data/text/scan.h"
#include "fitmill/base/checksum.h"
#include "fitmill/base/log.h"

namespace fitmill {

Source::Source(std::vector<FileInfo> files, const DataOptions& options, const Encoding* trained,
               ThreadPool& pool, const ColumnFilter& wanted)
    : files_(std::move(files)),
      formats_(files_.size()),
      checksums_(files_.size()),
      partitions_(options.partitions),
      most_rejections_(options.max_bad_rows) {
  Opener opener(options);
  const std::vector<FileKind> kinds = opener.prepare(files_, pool);
  if (kinds.front() == FileKind::kArrays) {
    open_arrays(options, trained);
    return;
  }

  std::vector<uint32_t> texts;
  std::vector<RecordInput> records;
  for (uint32_t file = 0; file < files_.size(); ++file) {
    const bool is_text = kinds[file] == FileKind::kText || kinds[file] == FileKind::kArrays;
    is_text ? texts.push_back(file) : records.push_back({file, kinds[file]});
  }
  Decoded decoded = decode_records(files_, records, opener, wanted, trained, pool);
  for (size_t i = 0; i < records.size(); ++i) {
    formats_[records[i].file] = decoded.formats[i];
    checksums_[records[i].file] = decoded.checksums[i];
  }
  chunks_ = std::move(decoded.chunks);
  rejections_ = std::move(decoded.rejections);
  check_budget();

  open_text(texts, options, trained, pool);
  const auto first = std::ranges::find_if(formats_, [](const auto& one) { return one != nullptr; });
  if (first == formats_.end()) require_rows();
  schema_ = (*first)->schema();
  for (size_t file = 0; file < files_.size(); ++file) {
    if (!formats_[file] || formats_[file]->schema().is_sparse == schema_.is_sparse) continue;
    throw Error(Location{files_[file].path}, "tables cannot be mixed with libsvm or libffm files");
  }
  std::ranges::stable_sort(chunks_, {}, &Chunk::file);
  number_rows();
}

void Source::open_text(std::span<const uint32_t> which, const DataOptions& options,
                       const Encoding* trained, ThreadPool& pool) {
  std::vector<std::shared_ptr<const TextFormat>> formats(files_.size());
  // The first file that has columns is what the others are judged by.
  size_t first = 0;
  for (; first < files_.size() && !formats_[first]; ++first) {
    if (which.empty() || which.front() != first) continue;
    which = which.subspan(1);
    formats[first] = detect_format(files_[first], options, trained);
    if (formats[first]) break;
  }
  if (first == files_.size()) return;

  const Encoding like_first{.schema =
                                (formats[first] ? formats[first] : formats_[first])->schema()};
  pool.run(which.size(), [&](size_t task, size_t /*thread*/) {
    formats[which[task]] =
        detect_format(files_[which[task]], options, trained != nullptr ? trained : &like_first);
  });
  for (size_t file = 0; file < files_.size(); ++file) {
    if (!formats[file]) continue;
    formats_[file] = formats[file];
    if (const std::string& title = formats[file]->body().title; !title.empty())
      log::info("{}: skipped {}, above the table", printable(files_[file].path), quote(title));
  }
  std::vector<Chunk> scanned = scan_chunks(files_, formats, checksums_, pool);
  std::swap(scanned, chunks_);
  chunks_.insert(chunks_.end(), scanned.begin(), scanned.end());
}

void Source::open_arrays(const DataOptions& options, const Encoding* trained) {
  const auto formats = pair_arrays(files_, options, checksums_);
  formats_.assign(formats.begin(), formats.end());
  for (uint32_t file = 0; file < files_.size(); ++file) {
    if (!formats[file]) continue;
    const auto& shape = formats[file]->schema().shape;
    if (schema_.shape.empty()) schema_ = formats[file]->schema();
    const Schema& expected = trained != nullptr ? trained->schema : schema_;
    if (expected.shape.empty())
      throw Error(Location{files_[file].path},
                  "this file holds arrays, but the training data does not");
    // Flat rows may stand for images, and the other way round.
    const bool is_flat = shape.size() == 1 || expected.shape.size() == 1;
    if (shape != expected.shape && (!is_flat || size_of(shape) != size_of(expected.shape))) {
      throw Error(Location{files_[file].path}, "expected rows of the shape {}, got {}",
                  expected.shape, shape);
    }
    const uint64_t rows = formats[file]->row_count();
    for (uint64_t row = 0; row < rows; row += kChunkRows) {
      chunks_.push_back(
          {.offset = row,
           .first_row = row_count(),
           .file = file,
           .row_count = static_cast<uint32_t>(std::min<uint64_t>(kChunkRows, rows - row))});
    }
  }
}

void Source::number_rows() {
  uint64_t rows = 0;
  for (Chunk& chunk : chunks_) chunk.first_row = std::exchange(rows, rows + chunk.row_count);
}

void Source::require_rows(uint64_t fewest) const {
  if (row_count() == 0 && !rejections_.empty()) throw Error(rejections_.front().error);
  if (row_count() == 0) throw Error(Location{files_.front().path}, "the file has no rows");
  if (row_count() >= fewest) return;
  throw Error("the data has {} rows, and data.min_rows is {}", with_commas(row_count()),
              with_commas(fewest))
      .with_hint("check that whatever writes it has finished");
}

CellType Source::type_of(const std::string& column) const {
  std::optional<CellType> agreed;
  for (const auto& format : formats_) {
    if (!format) continue;
    const CellType type = format->type_of(column);
    if (type == CellType::kList) return type;
    agreed = agreed.value_or(type) == type ? type : CellType::kText;
  }
  return agreed.value_or(CellType::kText);
}

std::string Source::checksum_of(size_t file) const {
  const Schema& schema = formats_[file] ? formats_[file]->schema() : schema_;
  std::string text = fmt::format("{} {}", checksums_[file], schema.columns);
  for (const std::string& name : partitions_)
    text += '/' + partition_value(files_[file].path, name).value_or("");
  return fitmill::checksum_of(text);
}

std::string Source::identity() const {
  std::string identity;
  for (size_t i = 0; i < files_.size(); ++i) {
    if (!formats_[i]) continue;
    identity += fmt::format("{} {} {}\n", checksum_of(i), formats_[i]->identity(),
                            partitions_of(files_[i].path));
  }
  for (const Rejection& rejection : rejections_)
    identity += fmt::format("{}:{} ", rejection.file, rejection.line);
  return identity;
}

Location Source::locate(uint64_t row) const {
  const Chunk& chunk = *std::prev(std::ranges::upper_bound(chunks_, row, {}, &Chunk::first_row));
  const Format& format = *formats_[chunk.file];
  const FileInfo& file = files_[chunk.file];
  return format.locate(file.path, format.line_of(file, chunk, row - chunk.first_row));
}

ColumnFilter only_columns(std::span<const std::string> names) {
  std::unordered_set<std::string> lower;
  for (const std::string& name : names) lower.insert(lowercase(name));
  return [lower](const std::string& name) { return lower.contains(lowercase(name)); };
}

std::vector<FileInfo> list_data(std::span<const std::string> inputs, const DataOptions& options) {
  return list_files(inputs, options.require_success ? Marker::kSuccess : Marker::kNone);
}

}  // namespace fitmill
