// Tables that the calling program holds in Arrow's layout.

#include <arrow/array.h>
#include <arrow/c/bridge.h>

#include "data/module/arrow_support.h"
#include "fitmill/base/text.h"
#include "fitmill/storage/memory_file.h"

namespace fitmill::tables {
namespace {

struct Batches {
  std::shared_ptr<arrow::Schema> schema;
  arrow::RecordBatchVector all;
  /// The magic number of an Arrow file, and which part of its buffers each array takes.
  std::string head{"ARROW1\0\0", 8};
};

void list_buffers(const arrow::ArrayData& array, std::string& head,
                  std::vector<std::string_view>& runs) {
  head += fmt::format("{}+{},", array.offset, array.length);
  for (const auto& buffer : array.buffers) {
    if (buffer) runs.emplace_back(*buffer);
  }
  for (const auto& child : array.child_data) list_buffers(*child, head, runs);
  if (array.dictionary) list_buffers(*array.dictionary, head, runs);
}

// Its bytes are no file's. They only tell its format and size, and whether two tables are the same.
struct MemoryTable final : BorrowedContents {
  MemoryTable(std::vector<std::string_view> runs, const std::shared_ptr<const Batches>& own)
      : BorrowedContents(std::move(runs), own), batches(own) {}

  std::shared_ptr<const Batches> batches;
};

template <class T>
T imported(arrow::Result<T>&& result) {
  if (!result.ok()) throw Error("cannot read the table: {}", printable(result.status().message()));
  return std::move(result).ValueUnsafe();
}

}  // namespace

std::shared_ptr<const Contents> import_batches(ArrowArrayStream* stream) {
  const auto reader = imported(arrow::ImportRecordBatchReader(stream));
  const auto batches =
      std::make_shared<Batches>(reader->schema(), imported(reader->ToRecordBatches()));
  std::vector<std::string_view> runs(1);
  for (const auto& batch : batches->all) {
    for (const auto& array : batch->column_data()) list_buffers(*array, batches->head, runs);
  }
  runs.front() = batches->head;
  return std::make_shared<MemoryTable>(std::move(runs), batches);
}

std::optional<RecordFile> open_in_memory(const FileInfo& file, const ColumnFilter& wanted) {
  const auto* const table = dynamic_cast<const MemoryTable*>(file.copy.get());
  if (table == nullptr) return std::nullopt;
  const auto columns = std::make_shared<const std::vector<ColumnFacts>>(
      describe_columns(*table->batches->schema, wanted, file.path));
  std::vector<Decode> pieces;
  uint64_t row = 0;
  const auto add = [&](const std::shared_ptr<arrow::RecordBatch>& piece) {
    pieces.emplace_back([piece, columns, row, path = file.path](PieceWriter& out) {
      write_batch(piece.get(), *columns, row, path, out);
    });
  };
  const int64_t most_rows = rows_in_piece(columns->size());
  for (const auto& batch : table->batches->all) {
    for (int64_t first = 0; first < batch->num_rows(); first += most_rows) {
      add(batch->Slice(first, most_rows));
      row += std::min(most_rows, batch->num_rows() - first);
    }
  }
  // Even a table with no rows has columns to declare.
  if (pieces.empty()) add(nullptr);
  return RecordFile{1, [pieces](size_t /*part*/) -> NextPiece {
                      return [pieces, next = size_t{0}] mutable {
                        return next < pieces.size() ? pieces[next++] : Decode();
                      };
                    }};
}

}  // namespace fitmill::tables
