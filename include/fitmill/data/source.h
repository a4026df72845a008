#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "fitmill/base/range.h"
#include "fitmill/base/thread_pool.h"
#include "fitmill/data/options.h"
#include "fitmill/features/encoding.h"
#include "fitmill/features/raw_rows.h"
#include "fitmill/storage/listing.h"

namespace fitmill {

class Format;

/// A few consecutive rows of one file, which can be read without the rest.
struct Chunk {
  uint64_t offset = 0;
  uint64_t first_line = 0;
  /// Rows are numbered through all of a source's files.
  uint64_t first_row = 0;
  uint32_t size = 0;
  uint32_t file = 0;
  uint32_t row_count = 0;
  /// Whether it may hold more than one line for each row: blank lines, or quotes.
  bool is_untidy = false;

  [[nodiscard]] Range rows() const { return {first_row, first_row + row_count}; }
};

/// Data files whose formats and columns are known, cut into chunks by one quick scan.
class Source {
 public:
  /// `trained` is null for the training files, and their encoding for any others.
  Source(std::vector<FileInfo> files, const DataOptions& options, const Encoding* trained,
         ThreadPool& pool);

  /// The first file's.
  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] std::span<const FileInfo> files() const { return files_; }
  [[nodiscard]] std::span<const Chunk> chunks() const { return chunks_; }
  [[nodiscard]] uint64_t row_count() const {
    return chunks_.empty() ? 0 : chunks_.back().rows().end;
  }

  /// Null for a file with no rows of its own.
  [[nodiscard]] const Format* format_of(size_t file) const { return formats_[file].get(); }

  /// Changes when the files do, or the way that they are read.
  [[nodiscard]] std::string identity() const;

  /// Of a file's columns and rows.
  [[nodiscard]] std::string checksum_of(size_t file) const;

  /// Throws if there are no rows.
  void require_rows() const;

  /// Reads the row's chunk again, so it is only for messages.
  [[nodiscard]] Location locate(uint64_t row) const;

 private:
  void open_text(const DataOptions& options, const Encoding* trained, ThreadPool& pool);
  void open_arrays(const DataOptions& options, const Encoding* trained);

  std::vector<FileInfo> files_;
  std::vector<std::shared_ptr<const Format>> formats_;
  Schema schema_;
  std::vector<Chunk> chunks_;
  std::vector<uint64_t> checksums_;
};

}  // namespace fitmill
