#pragma once

#include "data/arrays/array_file.h"
#include "data/format.h"

namespace fitmill {

/// Rows that are those of one array, beside columns that are arrays of one value a row.
/// A chunk's offset counts rows.
class ArrayFormat final : public Format {
 public:
  ArrayFormat(Array features, std::vector<Array> columns, std::vector<std::string> names);

  [[nodiscard]] uint64_t row_count() const { return features_.rows(); }

  void read(const FileInfo& info, const Chunk& chunk, std::span<const size_t> columns,
            ChunkScratch& scratch, RawRows& out) const override;
  /// From 0, as NumPy counts.
  [[nodiscard]] uint64_t line_of(const FileInfo& /*info*/, const Chunk& chunk,
                                 size_t row) const override {
    return chunk.offset + row;
  }
  [[nodiscard]] Location locate(const std::string& path, uint64_t line) const override {
    return at_row(path, line);
  }
  [[nodiscard]] std::vector<Chunk> split(const FileInfo& info, const Chunk& chunk) const override;
  [[nodiscard]] std::string identity() const override { return features_.name(); }

 private:
  Array features_;
  std::vector<Array> columns_;
};

/// Gives each file of features its format. An npz file has its own columns. Of other files, the nth
/// with one value a row holds the labels of the nth with more, and gets no format.
std::vector<std::shared_ptr<const ArrayFormat>> pair_arrays(std::span<const FileInfo> files,
                                                            const DataOptions& options,
                                                            std::span<uint64_t> checksums);

}  // namespace fitmill
