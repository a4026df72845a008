#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <parquet/arrow/writer.h>

#include "data/module/arrow_support.h"

namespace fitmill::tables {
namespace {

void check_written(const arrow::Status& status) {
  if (!status.ok()) throw Error("cannot write Parquet: {}", status.message()).as_failure();
}

template <class T>
T check_written(arrow::Result<T>&& result) {
  check_written(result.status());
  return std::move(result).ValueUnsafe();
}

// Holds what Parquet writes, so that the sink is called, and may throw, outside Arrow's code.
class PendingBytes final : public arrow::io::OutputStream {
 public:
  using OutputStream::Write;

  arrow::Status Write(const void* data, int64_t size) override {
    pending_.append(static_cast<const char*>(data), size);
    position_ += size;
    return arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

  std::string take() { return std::exchange(pending_, ""); }

 private:
  std::string pending_;
  int64_t position_ = 0;
};

template <class Builder>
std::shared_ptr<arrow::Array> build(TextColumn cells, size_t rows, const auto& convert) {
  Builder builder;
  check_written(builder.Reserve(rows));
  for (size_t row = 0; row < rows; ++row) {
    const auto value = cells[row].empty() ? std::nullopt : convert(cells[row]);
    check_written(value ? builder.Append(*value) : builder.AppendNull());
  }
  return check_written(builder.Finish());
}

std::shared_ptr<arrow::Array> build(CellType type, TextColumn cells, size_t rows) {
  switch (type) {
    case CellType::kInteger:
      return build<arrow::Int64Builder>(cells, rows, parse<int64_t>);
    case CellType::kUnsigned:
      return build<arrow::UInt64Builder>(cells, rows, parse<uint64_t>);
    case CellType::kReal:
      return build<arrow::DoubleBuilder>(cells, rows, parse<double>);
    case CellType::kFloat:
      return build<arrow::FloatBuilder>(cells, rows, parse<float>);
    case CellType::kBoolean:
      return build<arrow::BooleanBuilder>(
          cells, rows, [](std::string_view cell) { return std::optional(cell == "true"); });
    default:
      return build<arrow::StringBuilder>(cells, rows,
                                         [](std::string_view cell) { return std::optional(cell); });
  }
}

class ParquetWriter final : public TableWriter {
 public:
  ParquetWriter(std::vector<OutputColumn> columns, TextSink sink)
      : columns_(std::move(columns)), sink_(std::move(sink)) {
    constexpr int64_t kGroupRows = 1 << 19;
    arrow::FieldVector fields;
    parquet::WriterProperties::Builder properties;
    properties.compression(arrow::Compression::SNAPPY)->max_row_group_length(kGroupRows);
    for (const auto& [name, type] : columns_) {
      fields.push_back(arrow::field(name, build(type, {}, 0)->type()));
      if (type == CellType::kFloat) properties.disable_dictionary(name);  // Scores hardly recur.
    }
    schema_ = arrow::schema(fields);
    writer_ = check_written(parquet::arrow::FileWriter::Open(*schema_, arrow::default_memory_pool(),
                                                             bytes_, properties.build()));
  }

  Commit prepare(const TextTable& cells) override {
    const size_t rows = cells.cell_count() / columns_.size();
    arrow::ArrayVector arrays;
    for (size_t i = 0; i < columns_.size(); ++i)
      arrays.push_back(build(columns_[i].type, cells.column(i, columns_.size()), rows));
    return [this, batch = arrow::RecordBatch::Make(schema_, rows, arrays)] {
      check_written(writer_->WriteRecordBatch(*batch));
      sink_(bytes_->take());
    };
  }

  void finish() override {
    check_written(writer_->Close());
    sink_(bytes_->take());
  }

 private:
  std::vector<OutputColumn> columns_;
  TextSink sink_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<PendingBytes> bytes_ = std::make_shared<PendingBytes>();
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

}  // namespace

std::unique_ptr<TableWriter> write_parquet(std::vector<OutputColumn> columns, TextSink sink) {
  return std::make_unique<ParquetWriter>(std::move(columns), std::move(sink));
}

}  // namespace fitmill::tables
