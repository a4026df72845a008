#pragma once

#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>

#include "data/module/arrow_support.h"

namespace fitmill::tables {

/// The field as `read_text` gives it, or null unless it holds plain strings or bytes.
std::shared_ptr<arrow::Field> as_text_field(const parquet::arrow::SchemaField& field,
                                            const parquet::SchemaDescriptor& schema);

/// The next rows of such a column, with nulls empty. Arrow's own reader takes several times as
/// long, as it waits for each value of a dictionary to reach the cache before it seeks the next.
arrow::Result<std::shared_ptr<arrow::Array>> read_text(parquet::ColumnReader& column,
                                                       const arrow::Field& field, int64_t rows,
                                                       arrow::MemoryPool* pool);

}  // namespace fitmill::tables
