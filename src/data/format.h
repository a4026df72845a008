#pragma once

#include <memory>

#include "fitmill/base/file.h"
#include "fitmill/data/source.h"

namespace fitmill {

inline constexpr uint32_t kChunkRows = 128;

/// One chunk's text, and the memory that its parsed rows are views of.
struct ChunkText {
  /// Its text is the chunk's, ending in a newline. Its starts are the parser's to fill.
  TextTable raw;
  TextTable cells;
  /// For each sparse entry, where its id and its value start in the text.
  Buffer<uint32_t> id_bounds;
  Buffer<uint32_t> entry_starts;
  Buffer<float> values;
};

/// What a thread keeps from one chunk to the next.
struct ChunkScratch {
  /// One file at a time, since a source may have more than a process can open.
  std::unique_ptr<File> file;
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

  /// Sets all of `out` but `locate`, as views of `scratch`. Throws at a bad row.
  virtual void read(const FileInfo& info, const Chunk& chunk, std::span<const size_t> columns,
                    ChunkScratch& scratch, RawRows& out) const = 0;

  /// Has the system fetch a chunk that will be read soon.
  virtual void expect(const FileInfo& /*info*/, const Chunk& /*chunk*/,
                      ChunkScratch& /*scratch*/) const {}

  /// Where a chunk's row is. It may be slow.
  [[nodiscard]] virtual Location locate(const FileInfo& info, const Chunk& chunk,
                                        size_t row) const = 0;

  /// Whatever decides what `read` gives, besides the chunk and the schema.
  [[nodiscard]] virtual std::string identity() const = 0;

 private:
  Schema schema_;
};

}  // namespace fitmill
