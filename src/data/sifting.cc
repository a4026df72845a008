// How a Source leaves out bad rows.

#include <algorithm>

#include "data/format.h"
#include "fitmill/data/chunk_reader.h"

namespace fitmill {
namespace {

struct Sifted {
  std::vector<Chunk> chunks;
  std::vector<Rejection> rejections;
};

// `find_fault` gives the error, if any, in a chunk or a part of one.
Sifted sift_chunk(const Source& source, const Chunk& chunk,
                  const std::function<std::optional<Error>(const Chunk&)>& find_fault) {
  if (!find_fault(chunk)) return {{chunk}};
  const Format& format = *source.format_of(chunk.file);
  const FileInfo& file = source.files()[chunk.file];
  Sifted sifted;
  bool extends_run = false;
  for (const Chunk& row : format.split(file, chunk)) {
    const std::optional<Error> fault = find_fault(row);
    if (fault && format.is_cut_off(file, row))
      throw Error(*fault).with_hint("the file ends within this row, so it seems to be cut short");
    if (fault) {
      sifted.rejections.push_back({chunk.file, format.line_of(file, row, 0), *fault,
                                   format.text_of(file, row).substr(0, kLongestRejection)});
    } else if (extends_run) {
      Chunk& run = sifted.chunks.back();
      run.size = row.offset + row.size - run.offset;
      ++run.row_count;
    } else {
      sifted.chunks.push_back(row);
    }
    extends_run = !fault;
  }
  return sifted;
}

}  // namespace

bool Source::sift(std::span<const std::string> columns,
                  const std::function<void(const RawRows&)>& check, ThreadPool& pool) {
  if (most_rejections_ == 0) return false;
  const size_t before = rejections_.size();
  ChunkReader reader(*this, columns, pool.size());
  std::vector<Chunk> kept;
  // In waves, so that data that is all bad is refused at once.
  for (std::span<const Chunk> rest = chunks_; !rest.empty();) {
    std::vector<Sifted> wave(std::min(rest.size(), 64 * pool.size()));
    pool.run(wave.size(), [&](size_t task, size_t thread) {
      wave[task] = sift_chunk(*this, rest[task], [&](const Chunk& chunk) -> std::optional<Error> {
        try {
          check(reader.read(chunk, thread));
          return std::nullopt;
        } catch (const Error& error) {
          if (error.is_failure()) throw;
          return error;
        }
      });
    });
    for (Sifted& sifted : wave) {
      kept.insert(kept.end(), sifted.chunks.begin(), sifted.chunks.end());
      std::ranges::move(sifted.rejections, std::back_inserter(rejections_));
    }
    rest = rest.subspan(wave.size());
    if (rest.empty() || rejections_.size() > most_rejections_) check_budget();
  }
  chunks_ = std::move(kept);
  number_rows();
  return rejections_.size() > before;
}

void Source::check_budget() {
  std::ranges::sort(rejections_, {},
                    [](const Rejection& one) { return std::pair(one.file, one.line); });
  if (rejections_.size() <= most_rejections_) return;
  if (most_rejections_ == 0) throw Error(rejections_.front().error);
  throw Error("over {} rows are bad, which is all that data.max_bad_rows allows. The first:\n{}",
              with_commas(most_rejections_), rejections_.front().error.what());
}

}  // namespace fitmill
