#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>

#include "data/records/tables_module.h"

// What the parts of the module `fitmill-tables.so` share.
namespace fitmill::tables {

RecordFile open_parquet(const FileInfo& info, const ColumnFilter& wanted);
RecordFile open_arrow(const FileInfo& file, const ColumnFilter& wanted);
std::unique_ptr<TableWriter> write_parquet(std::vector<OutputColumn> columns, TextSink sink);
std::shared_ptr<const Contents> import_batches(ArrowArrayStream* stream);

/// Nothing unless the file is one that `import_batches` made.
std::optional<RecordFile> open_in_memory(const FileInfo& file, const ColumnFilter& wanted);

/// Throws, blaming the file, unless all is well.
void check(const arrow::Status& status, const std::string& path);

template <class T>
T check(arrow::Result<T>&& result, const std::string& path) {
  check(result.status(), path);
  return std::move(result).ValueUnsafe();
}

using Memory = std::shared_ptr<arrow::MemoryPool>;

/// Memory for reading `stored_bytes` of a file, which a false length cannot run away with.
Memory bounded_memory(uint64_t stored_bytes);

std::shared_ptr<arrow::io::RandomAccessFile> as_arrow_file(std::shared_ptr<const Contents> contents,
                                                           Memory memory);

/// How many rows of so many columns, and of that size if it is known, make a piece.
int64_t rows_in_piece(size_t columns, uint64_t row_bytes = 0);

/// The columns of a file. A struct's members are columns such as `user.age`.
std::vector<ColumnFacts> describe_columns(const arrow::Schema& schema, const ColumnFilter& wanted,
                                          const std::string& path);

/// Declares all of `columns`, and writes the rows of `batch`, which may be null or lack some.
void write_batch(const arrow::RecordBatch* batch, std::span<const ColumnFacts> columns,
                 uint64_t first_row, const std::string& path, PieceWriter& out);

}  // namespace fitmill::tables
