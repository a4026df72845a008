#include "fitmill/data/source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "data/detect.h"
#include "data/scan.h"
#include "fitmill/base/file.h"
#include "fitmill/base/log.h"

namespace fitmill {

Source::Source(std::vector<FileInfo> files, const DataOptions& options, const Encoding* trained,
               ThreadPool& pool)
    : files_(std::move(files)), formats_(files_.size()) {
  size_t first = 0;
  for (; first < files_.size(); ++first) {
    formats_[first] = detect_format(files_[first], options, trained);
    if (formats_[first]) break;
  }
  if (first == files_.size()) throw Error(Location{files_.front().path}, "the file has no rows");
  schema_ = formats_[first]->schema();

  const Encoding like_first{.schema = schema_};
  pool.run(files_.size() - first - 1, [&](size_t task, size_t /*thread*/) {
    const size_t file = first + 1 + task;
    formats_[file] =
        detect_format(files_[file], options, trained != nullptr ? trained : &like_first);
  });
  for (size_t file = 0; file < files_.size(); ++file) {
    if (formats_[file] && !formats_[file]->body().title.empty()) {
      log::info("{}: skipped {}, above the table", printable(files_[file].path),
                quote(formats_[file]->body().title));
    }
  }
  chunks_ = scan_chunks(files_, formats_, pool);
}

std::string Source::identity() const {
  std::string identity;
  for (size_t i = 0; i < files_.size(); ++i) {
    if (!formats_[i]) continue;
    const FileInfo& file = files_[i];
    identity += fmt::format("{} {} {} {} {} {} {} {}\n", file.device, file.inode, file.size,
                            file.modified_ns, file.changed_ns, formats_[i]->body().offset,
                            formats_[i]->identity(), formats_[i]->schema().columns);
  }
  return identity;
}

Location Source::locate(uint64_t row) const {
  const Chunk& chunk = *std::prev(std::ranges::upper_bound(chunks_, row, {}, &Chunk::first_row));
  std::string text(chunk.size, '\0');
  File(files_[chunk.file].path).read_at(chunk.offset, text);
  Location location{files_[chunk.file].path, chunk.first_line};
  uint64_t number = chunk.first_row;
  formats_[chunk.file]->for_each_row(text, [&](std::string_view /*text*/, size_t lines_above) {
    if (number++ == row) location.line += lines_above;
  });
  return location;
}

}  // namespace fitmill
