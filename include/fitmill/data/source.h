#pragma once

#include <cstdint>
#include <functional>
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
  /// For a block of decoded records: how many of its rows come before this chunk's.
  uint8_t skipped = 0;

  [[nodiscard]] Range rows() const { return {first_row, first_row + row_count}; }
};

/// What the files themselves say that a column holds. Text files say nothing.
enum class CellType : uint8_t { kText, kInteger, kUnsigned, kReal, kFloat, kBoolean, kList };

/// Whether a column may be asked for. Others need not be decoded. Thread-safe.
using ColumnFilter = std::function<bool(const std::string& name)>;

/// Accepts `names`, in any letter case.
ColumnFilter only_columns(std::span<const std::string> names);

/// A bad row that a source has left out.
struct Rejection {
  uint32_t file = 0;
  /// In a file that has no lines, its number among the rows.
  uint64_t line = 0;
  Error error;
  std::string text;
};

/// Data files whose formats and columns are known, cut into chunks in one pass.
class Source {
 public:
  /// `trained` is null for the training files, and their encoding for any others.
  Source(std::vector<FileInfo> files, const DataOptions& options, const Encoding* trained,
         ThreadPool& pool, const ColumnFilter& wanted = {});

  /// The first file's.
  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] std::span<const FileInfo> files() const { return files_; }
  [[nodiscard]] std::span<const Chunk> chunks() const { return chunks_; }
  [[nodiscard]] uint64_t row_count() const {
    return chunks_.empty() ? 0 : chunks_.back().rows().end;
  }

  /// Null for a file with no rows of its own.
  [[nodiscard]] const Format* format_of(size_t file) const { return formats_[file].get(); }

  /// A list if any file has it as one, and otherwise text unless all files agree.
  [[nodiscard]] CellType type_of(const std::string& column) const;

  /// Changes when the files do, or the way that they are read.
  [[nodiscard]] std::string identity() const;

  /// Of a file's columns and rows.
  [[nodiscard]] std::string checksum_of(size_t file) const;

  /// Throws if there are no rows, or fewer than `fewest`.
  void require_rows(uint64_t fewest = 0) const;

  /// Reads the row's chunk again, so it is only for messages.
  [[nodiscard]] Location locate(uint64_t row) const;

  /// If `data.max_bad_rows` allows any, leaves out each row whose `columns` cannot be read or make
  /// `check` throw, and numbers the rest anew. Tells whether there was one, and throws if there are
  /// too many.
  bool sift(std::span<const std::string> columns, const std::function<void(const RawRows&)>& check,
            ThreadPool& pool);

  /// In the order of the files and their rows.
  [[nodiscard]] std::span<const Rejection> rejections() const { return rejections_; }

 private:
  void open_text(std::span<const uint32_t> which, const DataOptions& options,
                 const Encoding* trained, ThreadPool& pool);
  void open_arrays(const DataOptions& options, const Encoding* trained);
  void number_rows();
  void check_budget();

  std::vector<FileInfo> files_;
  std::vector<std::shared_ptr<const Format>> formats_;
  Schema schema_;
  std::vector<Chunk> chunks_;
  std::vector<uint64_t> checksums_;
  std::vector<std::string> partitions_;
  uint64_t most_rejections_;
  std::vector<Rejection> rejections_;
};

/// `list_files`, with the marker that `options` demands.
std::vector<FileInfo> list_data(std::span<const std::string> inputs, const DataOptions& options);

}  // namespace fitmill
