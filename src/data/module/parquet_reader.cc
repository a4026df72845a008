#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/util/parallel.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include <numeric>

#include "data/module/parquet_text.h"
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
    // Row groups are read side by side. With too few of them, so are a group's columns.
    properties.set_use_threads(!whole &&
                               metadata->num_row_groups() < arrow::GetCpuThreadPoolCapacity());
    properties.set_pre_buffer(false);

    pq::SchemaManifest manifest;
    check(pq::SchemaManifest::Make(metadata->schema(), metadata->key_value_metadata(), properties,
                                   &manifest),
          info.path);
    arrow::FieldVector fields;
    for (const pq::SchemaField& field : manifest.schema_fields) fields.push_back(field.field);
    columns = describe_columns(arrow::Schema(fields), wanted, info.path);
    auto column = columns.begin();
    for (const pq::SchemaField& field : manifest.schema_fields) {
      const auto text = as_text_field(field, *metadata->schema());
      for_each_column(field, [&](int leaf) {
        const ColumnFacts& facts = *column++;
        if (!facts.is_wanted || !facts.obstacle.empty()) return;
        leaves.push_back(leaf);
        text ? (void)texts.emplace_back(leaf, text) : other_leaves.push_back(leaf);
      });
    }
    int64_t row_bytes = 0;
    for (int number = 0; number < metadata->num_row_groups(); ++number) {
      const auto group = metadata->RowGroup(number);
      first_rows.push_back(first_rows.back() + group->num_rows());
      row_bytes =
          std::max(row_bytes, group->total_byte_size() / std::max<int64_t>(group->num_rows(), 1));
    }
    properties.set_batch_size(rows_in_piece(leaves.size(), row_bytes));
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
  /// Those that are wanted. Each is one of `texts`, or else is Arrow's to read.
  std::vector<int> leaves;
  std::vector<std::pair<int, std::shared_ptr<arrow::Field>>> texts;
  std::vector<int> other_leaves;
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
    // From an object store, the columns are fetched side by side.
    if (is_remote(path) && !file_->info.copy) {
      reader_->parquet_reader()->PreBuffer({number}, file_->leaves, arrow::io::default_io_context(),
                                           arrow::io::CacheOptions::Defaults());
    }
    if (!file_->other_leaves.empty())
      batches_ = check(reader_->GetRecordBatchReader({number}, file_->other_leaves), path);
    const auto group = reader_->parquet_reader()->RowGroup(number);
    for (const auto& [leaf, field] : file_->texts) texts_.push_back(group->Column(leaf));
  }

  Decode next() {
    if (row_ == end_) {
      file_->contents->check_unchanged();
      return {};
    }
    const auto batch = read_batch();
    return [piece = Held{shared_from_this(), batch},
            first = std::exchange(row_, row_ + batch->num_rows())](PieceWriter& out) {
      const ParquetFile& file = *piece.owner->file_;
      check(piece.batch->Validate(), file.info.path);
      write_batch(piece.batch.get(), file.columns, first, file.info.path, out);
    };
  }

 private:
  std::shared_ptr<arrow::RecordBatch> read_batch() {
    const std::string& path = file_->info.path;
    int64_t rows = std::min<uint64_t>(end_ - row_, file_->properties.batch_size());
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    if (batches_) {
      const auto others = check(batches_->Next(), path);
      if (!others || others->num_rows() == 0 || others->num_rows() > rows)
        check(arrow::Status::Invalid("a row group has other rows than its footer says"), path);
      rows = others->num_rows();
      fields = others->schema()->fields();
      arrays = others->columns();
    }
    for (const auto& [leaf, field] : file_->texts) fields.push_back(field);
    arrays.resize(fields.size());
    check(read_texts(rows, std::span(arrays).last(texts_.size())), path);
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays));
  }

  arrow::Status read_texts(int64_t rows, std::span<std::shared_ptr<arrow::Array>> out) {
    const size_t tasks = std::min<size_t>(out.size(), 32);
    return arrow::internal::OptionalParallelFor(
        file_->properties.use_threads(), tasks, [&](size_t task) {
          BEGIN_PARQUET_CATCH_EXCEPTIONS
          for (size_t i = task; i < out.size(); i += tasks) {
            ARROW_ASSIGN_OR_RAISE(
                out[i], read_text(*texts_[i], *file_->texts[i].second, rows, memory_.get()));
          }
          return arrow::Status::OK();
          END_PARQUET_CATCH_EXCEPTIONS
        });
  }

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
  std::vector<std::shared_ptr<parquet::ColumnReader>> texts_;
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
