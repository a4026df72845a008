#pragma once

#include <functional>
#include <memory>

#include "fitmill/data/source.h"

namespace fitmill {

using TextSink = std::function<void(std::string_view)>;

struct OutputColumn {
  std::string name;
  CellType type = CellType::kText;
};

/// The columns `keep`, as `source` types them, and then `others`.
std::vector<OutputColumn> kept_then(const Source& source, std::span<const std::string> keep,
                                    std::vector<OutputColumn> others);

enum class OutputFormat : uint8_t { kCsv, kJsonLines, kParquet };

/// The format that a file's name ends in: `.parquet`, `.jsonl`, `.ndjson` or `.json`, or else CSV.
OutputFormat output_format_of(std::string_view path);

/// Writes rows of cells as one file. Its sink gets nothing before the first commit.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  /// Writes some rows. Call these in the rows' order.
  using Commit = std::function<void()>;

  /// Does most of the work for some rows, on any thread. `cells` has one for each column of each.
  virtual Commit prepare(const TextTable& cells) = 0;

  virtual void finish() = 0;
};

/// Unless `verbatim`, a CSV cell that a spreadsheet would run as a formula gets a `'` in front.
/// Throws if two columns have one name.
std::unique_ptr<TableWriter> write_table(OutputFormat format, std::vector<OutputColumn> columns,
                                         bool verbatim, TextSink sink);

}  // namespace fitmill
