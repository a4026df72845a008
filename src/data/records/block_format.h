#pragma once

#include "data/records/catalogue.h"

namespace fitmill {

/// Reads a file's rows from the blocks that it was decoded into. A chunk's offset is in the spool,
/// and its first line is its piece's.
class BlockFormat final : public Format {
 public:
  struct PieceColumns {
    uint64_t first_line = 0;
    std::shared_ptr<const Catalogue::Numbers> numbers;
  };

  /// `ids` are those of the file's columns. `pieces` are in order.
  BlockFormat(std::shared_ptr<const Spool> spool, std::shared_ptr<const Catalogue> catalogue,
              std::vector<uint32_t> ids, std::vector<PieceColumns> pieces, bool has_lines);

  void check_readable(size_t column) const override;
  [[nodiscard]] CellType type_of(const std::string& column) const override {
    return catalogue_->type_of(column);
  }
  void read(const FileInfo& info, const Chunk& chunk, std::span<const size_t> columns,
            ChunkScratch& scratch, RawRows& out) const override;
  void expect(const FileInfo& /*info*/, const Chunk& chunk,
              ChunkScratch& /*scratch*/) const override {
    spool_->expect(chunk.offset, chunk.size);
  }
  [[nodiscard]] std::string identity() const override { return "blocks"; }

  [[nodiscard]] uint64_t line_of(const FileInfo& info, const Chunk& chunk,
                                 size_t row) const override;
  [[nodiscard]] Location locate(const std::string& path, uint64_t line) const override {
    return has_lines_ ? Location{path, line} : at_row(path, line);
  }
  [[nodiscard]] std::vector<Chunk> split(const FileInfo& info, const Chunk& chunk) const override;
  [[nodiscard]] std::string text_of(const FileInfo& info, const Chunk& row) const override;

 private:
  BlockView load(const Chunk& chunk, TextTable& memory) const;

  std::shared_ptr<const Spool> spool_;
  std::shared_ptr<const Catalogue> catalogue_;
  std::vector<uint32_t> ids_;
  std::vector<PieceColumns> pieces_;
  bool has_lines_;
};

}  // namespace fitmill
