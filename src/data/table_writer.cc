#include "fitmill/data/table_writer.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/records/tables_module.h"
#include "fitmill/data/csv_cells.h"
#include "fitmill/features/lists.h"

namespace fitmill {
namespace {

bool is_text(CellType type) { return type == CellType::kText || type == CellType::kList; }

class CsvWriter final : public TableWriter {
 public:
  CsvWriter(std::vector<OutputColumn> columns, bool verbatim, TextSink sink)
      : columns_(std::move(columns)), cells_(verbatim), sink_(std::move(sink)) {
    for (const OutputColumn& column : columns_) cells_.add(column.name, header_);
    header_.back() = '\n';
  }

  Commit prepare(const TextTable& cells) override {
    std::string text;
    text.reserve(cells.text().size());
    for (size_t cell = 0; cell < cells.cell_count();) {
      for (const OutputColumn& column : columns_) {
        const std::string_view value = cells.column(cell++, 0)[0];
        is_text(column.type) ? cells_.add(value, text) : text.append(value).push_back(',');
      }
      text.back() = '\n';
    }
    return [this, text = std::move(text)] {
      sink_(std::exchange(header_, ""));
      sink_(text);
    };
  }

  void finish() override {
    sink_(header_);
    cells_.report();
  }

 private:
  std::vector<OutputColumn> columns_;
  CsvCells cells_;
  TextSink sink_;
  std::string header_;
};

class JsonLinesWriter final : public TableWriter {
 public:
  JsonLinesWriter(std::vector<OutputColumn> columns, TextSink sink)
      : columns_(std::move(columns)), sink_(std::move(sink)) {
    for (OutputColumn& column : columns_) {
      std::string key = &column == columns_.data() ? "{" : ",";
      append_quoted(column.name, key);
      column.name = key + ':';
    }
  }

  Commit prepare(const TextTable& cells) override {
    std::string text;
    for (size_t cell = 0; cell < cells.cell_count(); text += "}\n") {
      for (const auto& [key, type] : columns_) {
        const std::string_view value = cells.column(cell++, 0)[0];
        text += key;
        // JSON has no infinity.
        const bool is_real = type == CellType::kReal || type == CellType::kFloat;
        if (value.empty() || (is_real && !is_digit(value.back()))) {
          text += "null";
        } else {
          is_text(type) ? append_quoted(value, text) : (void)text.append(value);
        }
      }
    }
    return [this, text = std::move(text)] { sink_(text); };
  }

  void finish() override {}

 private:
  /// Each name is held as all that comes before its value.
  std::vector<OutputColumn> columns_;
  TextSink sink_;
};

}  // namespace

std::vector<OutputColumn> kept_then(const Source& source, std::span<const std::string> keep,
                                    std::vector<OutputColumn> others) {
  for (size_t i = 0; i < keep.size(); ++i)
    others.insert(others.begin() + i, {keep[i], source.type_of(keep[i])});
  return others;
}

OutputFormat output_format_of(std::string_view path) {
  const std::string name = lowercase(path);
  if (name.ends_with(".parquet")) return OutputFormat::kParquet;
  return name.ends_with(".jsonl") || name.ends_with(".ndjson") || name.ends_with(".json")
             ? OutputFormat::kJsonLines
             : OutputFormat::kCsv;
}

std::unique_ptr<TableWriter> write_table(OutputFormat format, std::vector<OutputColumn> columns,
                                         bool verbatim, TextSink sink) {
  std::set<std::string_view> names;
  for (const OutputColumn& column : columns) {
    if (!names.insert(column.name).second)
      throw Error("--keep: the output has a column {} of its own", quote(column.name));
  }
  if (format == OutputFormat::kParquet)
    return tables_module().write_parquet(std::move(columns), std::move(sink));
  if (format == OutputFormat::kJsonLines)
    return std::make_unique<JsonLinesWriter>(std::move(columns), std::move(sink));
  return std::make_unique<CsvWriter>(std::move(columns), verbatim, std::move(sink));
}

}  // namespace fitmill
