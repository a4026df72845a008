// Arrow's own format: files, which are also known as Feather, and streams.

#include <arrow/array.h>
#include <arrow/ipc/reader.h>

#include "data/module/arrow_support.h"

namespace fitmill::tables {
namespace {

namespace ipc = arrow::ipc;

// Arrow would check that strings are UTF-8 one by one, which takes longer than reading them.
std::shared_ptr<arrow::Array> as_bytes(const std::shared_ptr<arrow::Array>& array) {
  if (!arrow::is_string(array->type_id())) return array;
  const auto data = array->data()->Copy();
  data->type = array->type_id() == arrow::Type::STRING ? arrow::binary() : arrow::large_binary();
  return arrow::MakeArray(data);
}

class IpcFile : public std::enable_shared_from_this<IpcFile> {
 public:
  IpcFile(const FileInfo& info, const ColumnFilter& wanted)
      : path_(info.path), contents_(open_contents(info)), memory_(bounded_memory(info.size)) {
    std::string head(1, '\0');
    contents_->read_at(0, head);
    is_stream_ = head != "A";
    if (is_stream_) require_end_marker();

    ipc::IpcReadOptions options;
    options.memory_pool = memory_.get();
    const auto schema = open(options);
    columns_ = describe_columns(*schema, wanted, path_);
    auto column = columns_.begin();
    for (int i = 0; i < schema->num_fields(); ++i) {
      const auto end =
          column + describe_columns(arrow::Schema({schema->field(i)}), {}, path_).size();
      if (std::any_of(std::exchange(column, end), end, std::mem_fn(&ColumnFacts::is_wanted)))
        options.included_fields.push_back(i);
    }
    open(options);
  }

  Decode next() {
    while (!has_ended_ && (!batch_ || used_ == batch_->num_rows())) read_batch();
    // Even a file with no rows has columns to declare.
    if (std::exchange(has_begun_, true) && has_ended_) return {};
    const auto slice =
        batch_ ? batch_->Slice(used_, rows_in_piece(batch_->num_columns())) : nullptr;
    const int64_t count = slice ? slice->num_rows() : 0;
    used_ += count;
    return [piece = Held{shared_from_this(), slice},
            first = std::exchange(row_, row_ + count)](PieceWriter& out) {
      write_batch(piece.batch.get(), piece.owner->columns_, first, piece.owner->path_, out);
    };
  }

 private:
  // A batch must go before the memory that it came from.
  struct Held {
    std::shared_ptr<IpcFile> owner;
    std::shared_ptr<arrow::RecordBatch> batch;
  };

  // Arrow would take a stream that was cut between two batches for whole.
  void require_end_marker() const {
    constexpr std::string_view kMarker("\xff\xff\xff\xff\0\0\0\0", 8);
    std::string tail(std::min(kMarker.size(), contents_->size()), '\0');
    contents_->read_at(contents_->size() - tail.size(), tail);
    if (tail != kMarker) check(arrow::Status::Invalid("the stream has no end marker"), path_);
  }

  std::shared_ptr<arrow::Schema> open(const ipc::IpcReadOptions& options) {
    const auto source = as_arrow_file(contents_, memory_);
    if (is_stream_) {
      stream_ = check(ipc::RecordBatchStreamReader::Open(source, options), path_);
      return stream_->schema();
    }
    file_ = check(ipc::RecordBatchFileReader::Open(source, options), path_);
    return file_->schema();
  }

  void read_batch() {
    batch_ = nullptr;
    used_ = 0;
    if (is_stream_) {
      batch_ = check(stream_->Next(), path_);
    } else if (batches_read_ < file_->num_record_batches()) {
      batch_ = check(file_->ReadRecordBatch(batches_read_++), path_);
    }
    has_ended_ = !batch_;
    if (has_ended_) return contents_->check_unchanged();
    // The arrays are the file's own bytes, whose offsets may point anywhere.
    check(batch_->Validate(), path_);
    for (const auto& array : batch_->columns()) check(as_bytes(array)->ValidateFull(), path_);
  }

  std::string path_;
  std::shared_ptr<const Contents> contents_;
  Memory memory_;
  bool is_stream_ = false;
  std::shared_ptr<ipc::RecordBatchStreamReader> stream_;
  std::shared_ptr<ipc::RecordBatchFileReader> file_;
  std::vector<ColumnFacts> columns_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  int batches_read_ = 0;
  /// Rows of the batch, and of the file, that have been handed out.
  int64_t used_ = 0;
  uint64_t row_ = 0;
  bool has_begun_ = false;
  bool has_ended_ = false;
};

}  // namespace

RecordFile open_arrow(const FileInfo& file, const ColumnFilter& wanted) {
  if (auto table = open_in_memory(file, wanted)) return std::move(*table);
  return {1, [reader = std::make_shared<IpcFile>(file, wanted)](size_t /*part*/) -> NextPiece {
            return [reader] { return reader->next(); };
          }};
}

}  // namespace fitmill::tables
