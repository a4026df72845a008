#pragma once

#include "data/records/record_file.h"
#include "fitmill/base/module.h"
#include "fitmill/data/arrow_table.h"
#include "fitmill/data/table_writer.h"

namespace fitmill {

/// What the module `fitmill-tables.so` offers.
struct TablesModule {
  /// `wanted` must outlive the result.
  RecordFile (*open_parquet)(const FileInfo& file, const ColumnFilter& wanted);
  RecordFile (*open_arrow)(const FileInfo& file, const ColumnFilter& wanted);
  std::unique_ptr<TableWriter> (*write_parquet)(std::vector<OutputColumn> columns, TextSink sink);
  std::shared_ptr<const Contents> (*import_table)(ArrowArrayStream* stream);
};

inline const TablesModule& tables_module() {
  static const auto* const kModule =
      static_cast<const TablesModule*>(load_module("fitmill-tables.so"));
  return *kModule;
}

}  // namespace fitmill
