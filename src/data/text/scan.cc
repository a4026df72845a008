#include "data/text/scan.h"

#include <xxhash.h>

#include <optional>

#include "fitmill/base/random.h"

namespace fitmill {
namespace {

// A segment stays in the L2 cache between being read and being scanned.
constexpr uint64_t kSegmentBytes = uint64_t{512} << 10;
constexpr uint64_t kOverrunBytes = uint64_t{4} << 10;

// The rows of one file that start within `bytes`.
struct Segment {
  uint32_t file = 0;
  Range bytes;
  uint64_t checksum = 0;
  // Where its first row starts, and where the row after its last does.
  Range rows;
  uint64_t lines = 0;
  // With lines counted from the segment's start.
  std::vector<Chunk> chunks;
  // Whether the row at `rows.end` has no end within the limit.
  bool is_stuck = false;
};

// Scans on from `segment.rows.end`, which is where `text` starts, to the first row that is cut off.
void scan_rows(const TextFormat& format, std::string_view text, Segment& segment) {
  const char newline = format.body().newline;
  const bool has_quotes = text.contains('"');
  while (segment.rows.end < segment.bytes.end) {
    const size_t size = has_quotes ? format.row_size(text) : line_size(text, newline);
    if (size > kLongestRow) return;  // As is npos.
    const std::string_view row = text.substr(0, size);
    if (!format.is_blank(row)) {
      if (segment.chunks.empty() || segment.chunks.back().row_count == kChunkRows) {
        segment.chunks.push_back({segment.rows.end, segment.lines, 0, 0, segment.file});
      }
      Chunk& chunk = segment.chunks.back();
      chunk.is_untidy |= has_quotes || chunk.offset + chunk.size != segment.rows.end;
      chunk.size = segment.rows.end + size - chunk.offset;
      ++chunk.row_count;
    }
    const bool is_one_line = !has_quotes || line_size(row, newline) == size;
    segment.lines += is_one_line ? 1 : std::ranges::count(row, newline);
    segment.rows.end += size;
    text.remove_prefix(size);
  }
}

// Without a `start`, guesses that the first new line in the segment is not inside quotes.
void scan(const FileInfo& info, const TextFormat& format, std::optional<uint64_t> start,
          Buffer<char>& buffer, Segment& segment) {
  const auto file = open_contents(info);
  const char newline = format.body().newline;
  const auto read = [&](uint64_t from, uint64_t to) {
    buffer.resize(std::min(to, info.size) - from);
    file->read_at(from, buffer);
    if (to >= info.size && buffer.back() != newline) buffer.push_back(newline);
    return std::string_view(buffer.data(), buffer.size());
  };

  const uint64_t from = start.value_or(segment.bytes.begin - 1);
  const std::string_view text = read(from, segment.bytes.end + kOverrunBytes);
  const size_t skipped = start ? 0 : std::min(line_size(text, newline), text.size());
  if (from <= segment.bytes.begin)
    segment.checksum = XXH3_64bits(&text[segment.bytes.begin - from], segment.bytes.size());
  segment = {segment.file, segment.bytes, segment.checksum, {from + skipped, from + skipped}};
  scan_rows(format, text.substr(skipped), segment);
  for (uint64_t more = kSegmentBytes; segment.rows.end < segment.bytes.end; more *= 2) {
    segment.is_stuck = more > kLongestRow;
    if (segment.is_stuck) return;
    scan_rows(format, read(segment.rows.end, segment.rows.end + more), segment);
  }
}

}  // namespace

std::vector<Chunk> scan_chunks(std::span<const FileInfo> files,
                               std::span<const std::shared_ptr<const TextFormat>> formats,
                               std::span<uint64_t> checksums, ThreadPool& pool) {
  std::vector<Segment> segments;
  for (uint32_t file = 0; file < files.size(); ++file) {
    const uint64_t size = formats[file] ? files[file].size : 0;
    for (uint64_t at = size > 0 ? formats[file]->body().offset : 0; at < size;
         at += kSegmentBytes) {
      segments.push_back({file, {at, std::min(at + kSegmentBytes, size)}});
    }
  }
  const auto is_first = [&](const Segment& segment) {
    return segment.bytes.begin == formats[segment.file]->body().offset;
  };

  std::vector<Buffer<char>> buffers(pool.size());
  std::vector<Chunk> chunks;
  uint64_t offset = 0;
  uint64_t line = 0;
  // In waves, so that a bad row near the top is reported at once.
  for (std::span<Segment> rest = segments; !rest.empty();) {
    const auto wave = rest.first(std::min(rest.size(), 64 * pool.size()));
    rest = rest.subspan(wave.size());
    pool.run(wave.size(), [&](size_t task, size_t thread) {
      Segment& segment = wave[task];
      const auto start = is_first(segment) ? std::optional(segment.bytes.begin) : std::nullopt;
      scan(files[segment.file], *formats[segment.file], start, buffers[thread], segment);
    });

    for (Segment& segment : wave) {
      const FileInfo& file = files[segment.file];
      checksums[segment.file] = derive_seed(checksums[segment.file], segment.checksum);
      if (is_first(segment)) {
        offset = segment.bytes.begin;
        line = formats[segment.file]->body().line;
      }
      if (offset >= segment.bytes.end) continue;
      if (offset != segment.rows.begin)
        scan(file, *formats[segment.file], offset, buffers[0], segment);
      if (segment.is_stuck) {
        throw Error(Location{file.path, line + segment.lines},
                    "this row has a quote that is never closed, or is over the limit of {} MiB",
                    kLongestRow >> 20)
            .with_hint("close the quote, or set data.quotes=false if quotes are plain text here");
      }
      for (Chunk chunk : std::exchange(segment.chunks, {})) {
        chunk.first_line += line;
        chunk.size = std::min<uint64_t>(chunk.size, file.size - chunk.offset);
        chunks.push_back(chunk);
      }
      offset = segment.rows.end;
      line += segment.lines;
    }
  }
  return chunks;
}

}  // namespace fitmill
