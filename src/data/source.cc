#include "fitmill/data/source.h"
#include "fitmill/base/checksum.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "data/array_format.h"
#include "data/detect.h"
#include "data/scan.h"
#include "fitmill/base/log.h"

namespace fitmill {

Source::Source(std::vector<FileInfo> files, const DataOptions& options, const Encoding* trained,
               ThreadPool& pool)
    : files_(std::move(files)), formats_(files_.size()), checksums_(files_.size()) {
  if (holds_arrays(files_.front())) {
    open_arrays(options, trained);
  } else {
    open_text(options, trained, pool);
  }
}

void Source::open_text(const DataOptions& options, const Encoding* trained, ThreadPool& pool) {
  std::vector<std::shared_ptr<const TextFormat>> formats(files_.size());
  size_t first = 0;
  for (; first < files_.size(); ++first) {
    formats[first] = detect_format(files_[first], options, trained);
    if (formats[first]) break;
  }
  if (first == files_.size()) require_rows();
  schema_ = formats[first]->schema();

  const Encoding like_first{.schema = schema_};
  pool.run(files_.size() - first - 1, [&](size_t task, size_t /*thread*/) {
    const size_t file = first + 1 + task;
    formats[file] =
        detect_format(files_[file], options, trained != nullptr ? trained : &like_first);
  });
  for (size_t file = 0; file < files_.size(); ++file) {
    if (formats[file] && !formats[file]->body().title.empty()) {
      log::info("{}: skipped {}, above the table", printable(files_[file].path),
                quote(formats[file]->body().title));
    }
  }
  chunks_ = scan_chunks(files_, formats, checksums_, pool);
  formats_.assign(formats.begin(), formats.end());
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
                  "this file holds arrays, but the training data is text");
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

void Source::require_rows() const {
  if (row_count() == 0) throw Error(Location{files_.front().path}, "the file has no rows");
}

std::string Source::checksum_of(size_t file) const {
  const Schema& schema = formats_[file] ? formats_[file]->schema() : schema_;
  return fitmill::checksum_of(fmt::format("{} {}", checksums_[file], schema.columns));
}

std::string Source::identity() const {
  std::string identity;
  for (size_t i = 0; i < files_.size(); ++i) {
    if (formats_[i]) identity += fmt::format("{} {}\n", checksum_of(i), formats_[i]->identity());
  }
  return identity;
}

Location Source::locate(uint64_t row) const {
  const Chunk& chunk = *std::prev(std::ranges::upper_bound(chunks_, row, {}, &Chunk::first_row));
  return formats_[chunk.file]->locate(files_[chunk.file], chunk, row - chunk.first_row);
}

}  // namespace fitmill
