#pragma once

#include <memory>
#include <optional>

#include "fitmill/data/source.h"
#include "fitmill/storage/contents.h"

namespace fitmill {

inline constexpr uint32_t kChunkRows = 128;
inline constexpr size_t kLongestRow = size_t{16} << 20;
inline constexpr size_t kMostColumns = 100'000;
/// How much of a rejected row is kept.
inline constexpr size_t kLongestRejection = size_t{16} << 10;

/// One chunk's text, and the memory that its parsed rows are views of.
struct ChunkText {
  /// Its text is the chunk's. Its starts are the parser's to fill.
  TextTable raw;
  TextTable cells;
  /// For each sparse entry, where its id and its value start in the text.
  Buffer<uint32_t> id_bounds;
  Buffer<uint32_t> entry_starts;
  Buffer<uint32_t> fields;
  Buffer<float> values;
};

/// What a thread keeps from one chunk to the next.
struct ChunkScratch {
  /// One file at a time, since a source may have more than a process can open.
  std::shared_ptr<const Contents> file;
  size_t file_number = 0;
  ChunkText text;
};

/// How the rows of one file are read. Thread-safe.
class Format {
 public:
  explicit Format(Schema schema) : schema_(std::move(schema)) {}
  virtual ~Format() = default;
  Format(const Format&) = delete;
  Format& operator=(const Format&) = delete;

  [[nodiscard]] const Schema& schema() const { return schema_; }

  /// The place of a column that can be read, though the schema does not list it.
  [[nodiscard]] virtual std::optional<size_t> find_unlisted(std::string_view /*name*/) const {
    return std::nullopt;
  }

  /// Throws, with no location, if a column cannot be read as cells.
  virtual void check_readable(size_t /*column*/) const {}

  [[nodiscard]] virtual CellType type_of(const std::string& /*column*/) const {
    return CellType::kText;
  }

  /// Sets all of `out` but `locate`, as views of `scratch`. Throws at a bad row.
  virtual void read(const FileInfo& info, const Chunk& chunk, std::span<const size_t> columns,
                    ChunkScratch& scratch, RawRows& out) const = 0;

  /// Has the system fetch a chunk that will be read soon.
  virtual void expect(const FileInfo& /*info*/, const Chunk& /*chunk*/,
                      ChunkScratch& /*scratch*/) const {}

  /// Whatever decides what `read` gives, besides the chunk and the schema.
  [[nodiscard]] virtual std::string identity() const = 0;

  // The rest are for bad rows, and may be slow.

  /// The line that a chunk's row is on, or its number in a file that has no lines.
  [[nodiscard]] virtual uint64_t line_of(const FileInfo& info, const Chunk& chunk,
                                         size_t row) const = 0;
  [[nodiscard]] virtual Location locate(const std::string& path, uint64_t line) const {
    return {path, line};
  }

  /// A chunk for each row.
  [[nodiscard]] virtual std::vector<Chunk> split(const FileInfo& info,
                                                 const Chunk& chunk) const = 0;

  /// These two take a chunk of one row.
  [[nodiscard]] virtual std::string text_of(const FileInfo& /*info*/, const Chunk& /*row*/) const {
    return "";
  }
  [[nodiscard]] virtual bool is_cut_off(const FileInfo& /*info*/, const Chunk& /*row*/) const {
    return false;
  }

 private:
  Schema schema_;
};

/// A place in a file that has no lines.
inline Location at_row(const std::string& path, uint64_t row) {
  return {fmt::format("{}: row {}", path, row)};
}

inline Error row_too_long(const Location& where) {
  return {where, "this row is over the limit of {} MiB", kLongestRow >> 20};
}

}  // namespace fitmill
