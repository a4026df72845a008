#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include <numeric>

#include "data/module/arrow_support.h"
#include "fitmill/storage/uri.h"

namespace fitmill::tables {
namespace {

namespace pq = parquet::arrow;

// One read of a small file is quicker than one for each column.
constexpr uint64_t kLargestReadWhole = uint64_t{256} << 10;

// Parquet's own code throws, where Arrow's returns a status.
template <class Action>
auto guarded(const std::string& path, const Action& action) {
  try {
    return action();
  } catch (const parquet::ParquetStatusException& error) {
    check(error.status(), path);
    throw;
  } catch (const parquet::ParquetException& error) {
    check(arrow::Status::Invalid(error.what()), path);
    throw;
  }
}

// Calls `visit` for each of the columns that `describe_columns` gives, with its leaves.
void for_each_column(const pq::SchemaField& field, const auto& visit) {
  if (field.field->type()->id() == arrow::Type::STRUCT) {
    for (const pq::SchemaField& member : field.children) for_each_column(member, visit);
    return;
  }
  const pq::SchemaField* leaf = &field;
  while (!leaf->children.empty()) leaf = leaf->children.data();
  visit(leaf->column_index);
}

// What all of a file's row groups share.
struct ParquetFile {
  ParquetFile(FileInfo file, const ColumnFilter& wanted)
      : info(std::move(file)), contents(open_contents(info)) {
    if (info.size <= kLargestReadWhole) {
      std::shared_ptr bytes = check(arrow::AllocateBuffer(info.size), info.path);
      contents->read_at(0, {bytes->mutable_data_as<char>(), info.size});
      whole = std::move(bytes);
    }
    metadata = parquet::ReadMetaData(source(bounded_memory(0)));
    // Spark's times may lie beyond what nanoseconds can count.
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    properties.set_arrow_extensions_enabled(true);
    properties.set_use_threads(false);
    // From an object store, a row group's columns are fetched side by side.
    properties.set_pre_buffer(is_remote(info.path) && !info.copy);
    properties.set_cache_options(arrow::io::CacheOptions::Defaults());

    pq::SchemaManifest manifest;
    check(pq::SchemaManifest::Make(metadata->schema(), metadata->key_value_metadata(), properties,
                                   &manifest),
          info.path);
    arrow::FieldVector fields;
    for (const pq::SchemaField& field : manifest.schema_fields) fields.push_back(field.field);
    columns = describe_columns(arrow::Schema(fields), wanted, info.path);
    auto column = columns.begin();
    for (const pq::SchemaField& field : manifest.schema_fields) {
      for_each_column(field, [&](int leaf) {
        if (column->is_wanted && column->obstacle.empty()) leaves.push_back(leaf);
        ++column;
      });
    }
    properties.set_batch_size(rows_in_piece(leaves.size()));
    for (int group = 0; group < metadata->num_row_groups(); ++group)
      first_rows.push_back(first_rows.back() + metadata->RowGroup(group)->num_rows());
  }

  [[nodiscard]] std::shared_ptr<arrow::io::RandomAccessFile> source(Memory memory) const {
    return whole ? std::make_shared<arrow::io::BufferReader>(whole)
                 : as_arrow_file(contents, std::move(memory));
  }

  [[nodiscard]] uint64_t stored_bytes_of(int group) const {
    const auto row_group = metadata->RowGroup(group);
    const int64_t stated = row_group->total_compressed_size();
    return std::min<uint64_t>(stated > 0 ? stated : row_group->total_byte_size(), info.size);
  }

  FileInfo info;
  std::shared_ptr<const Contents> contents;
  std::shared_ptr<arrow::Buffer> whole;
  std::shared_ptr<parquet::FileMetaData> metadata;
  parquet::ArrowReaderProperties properties;
  std::vector<ColumnFacts> columns;
  std::vector<int> leaves;
  /// Of each row group, and then the count of all.
  std::vector<uint64_t> first_rows = {0};
};

class RowGroup : public std::enable_shared_from_this<RowGroup> {
 public:
  RowGroup(std::shared_ptr<const ParquetFile> file, int number)
      : file_(std::move(file)),
        memory_(bounded_memory(file_->stored_bytes_of(number))),
        row_(file_->first_rows[number]),
        end_(file_->first_rows[number + 1]) {
    const std::string& path = file_->info.path;
    parquet::ReaderProperties properties(memory_.get());
    properties.set_page_checksum_verification(true);
    if (!file_->whole) properties.enable_buffered_stream();
    reader_ = check(pq::FileReader::Make(memory_.get(),
                                         parquet::ParquetFileReader::Open(
                                             file_->source(memory_), properties, file_->metadata),
                                         file_->properties),
                    path);
    if (!file_->leaves.empty())
      batches_ = check(reader_->GetRecordBatchReader({number}, file_->leaves), path);
  }

  Decode next() {
    const std::string& path = file_->info.path;
    if (row_ == end_) {
      file_->contents->check_unchanged();
      return {};
    }
    const std::shared_ptr<arrow::RecordBatch> batch =
        batches_ ? check(batches_->Next(), path)
                 : arrow::RecordBatch::Make(arrow::schema(arrow::FieldVector()),
                                            std::min<uint64_t>(end_ - row_, rows_in_piece(0)),
                                            arrow::ArrayVector());
    if (!batch || batch->num_rows() == 0 || std::cmp_greater(batch->num_rows(), end_ - row_))
      check(arrow::Status::Invalid("a row group has other rows than its footer says"), path);
    return [piece = Held{shared_from_this(), batch},
            first = std::exchange(row_, row_ + batch->num_rows())](PieceWriter& out) {
      const ParquetFile& file = *piece.owner->file_;
      check(piece.batch->Validate(), file.info.path);
      write_batch(piece.batch.get(), file.columns, first, file.info.path, out);
    };
  }

 private:
  // A batch must go before the memory that it came from.
  struct Held {
    std::shared_ptr<RowGroup> owner;
    std::shared_ptr<arrow::RecordBatch> batch;
  };

  std::shared_ptr<const ParquetFile> file_;
  Memory memory_;
  uint64_t row_;
  uint64_t end_;
  std::unique_ptr<pq::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

}  // namespace

RecordFile open_parquet(const FileInfo& info, const ColumnFilter& wanted) {
  const auto file =
      guarded(info.path, [&] { return std::make_shared<const ParquetFile>(info, wanted); });
  if (file->first_rows.back() == 0) {
    return {1, [file](size_t /*part*/) -> NextPiece {
              return [decode = Decode([file](PieceWriter& out) {
                        write_batch(nullptr, file->columns, 0, file->info.path, out);
                      })]() mutable { return std::exchange(decode, nullptr); };
            }};
  }
  return {file->first_rows.size() - 1, [file](size_t part) -> NextPiece {
            const auto group =
                guarded(file->info.path, [&] { return std::make_shared<RowGroup>(file, part); });
            return
                [file, group] { return guarded(file->info.path, [&] { return group->next(); }); };
          }};
}

}  // namespace fitmill::tables
