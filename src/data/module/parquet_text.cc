#include "data/module/parquet_text.h"

#include <arrow/array.h>
#include <arrow/buffer_builder.h>

namespace fitmill::tables {
namespace {

// Most ids take two words that overlap, which is far quicker than a call.
uint8_t* copy_value(parquet::ByteArray value, uint8_t* out) {
  constexpr size_t kWord = sizeof(uint64_t);
  if (value.len < kWord || value.len > 2 * kWord) return std::copy_n(value.ptr, value.len, out);
  std::memcpy(out, value.ptr, kWord);
  std::memcpy(out + value.len - kWord, value.ptr + value.len - kWord, kWord);
  return out + value.len;
}

}  // namespace

std::shared_ptr<arrow::Field> as_text_field(const parquet::arrow::SchemaField& field,
                                            const parquet::SchemaDescriptor& schema) {
  if (!field.is_leaf() ||
      schema.Column(field.column_index)->physical_type() != parquet::Type::BYTE_ARRAY)
    return nullptr;
  const arrow::DataType* type = field.field->type().get();
  if (type->id() == arrow::Type::DICTIONARY)
    type = static_cast<const arrow::DictionaryType*>(type)->value_type().get();
  if (arrow::is_string(type->id()) || type->id() == arrow::Type::STRING_VIEW)
    return field.field->WithType(arrow::large_utf8());
  return arrow::is_binary(type->id()) ? field.field->WithType(arrow::large_binary()) : nullptr;
}

arrow::Result<std::shared_ptr<arrow::Array>> read_text(parquet::ColumnReader& column,
                                                       const arrow::Field& field, int64_t rows,
                                                       arrow::MemoryPool* pool) {
  constexpr int64_t kAtOnce = 1024;
  thread_local std::array<int16_t, kAtOnce> levels;
  thread_local std::array<parquet::ByteArray, kAtOnce> values;
  const int16_t present = column.descr()->max_definition_level();
  if (present == 0) levels = {};

  ARROW_ASSIGN_OR_RAISE(const std::shared_ptr offsets,
                        arrow::AllocateBuffer((rows + 1) * sizeof(int64_t), pool));
  int64_t* const ends = offsets->mutable_data_as<int64_t>() + 1;
  int64_t end = ends[-1] = 0;
  arrow::BufferBuilder text(pool);
  for (int64_t row = 0; row < rows;) {
    int64_t count = 0;
    const int64_t read = static_cast<parquet::ByteArrayReader&>(column).ReadBatch(
        std::min(kAtOnce, rows - row), levels.data(), nullptr, values.data(), &count);
    const parquet::ByteArray* next = values.data();
    for (const int16_t level : std::span(levels).first(read)) {
      const uint32_t is_present = level == present ? 1 : 0;
      ends[row++] = end += next->len & -is_present;
      __builtin_prefetch(next->ptr);
      next += is_present;
    }
    if (read == 0 || next != values.data() + count)
      return arrow::Status::Invalid("a column has other rows than the footer says");
    // The values are views of a page, which the next read may replace.
    ARROW_RETURN_NOT_OK(text.Reserve(end - text.length()));
    uint8_t* out = text.mutable_data() + text.length();
    for (const auto& value : std::span(values).first(count)) out = copy_value(value, out);
    text.UnsafeAdvance(end - text.length());
  }
  ARROW_ASSIGN_OR_RAISE(auto bytes, text.Finish(/*shrink_to_fit=*/false));
  return arrow::MakeArray(
      arrow::ArrayData::Make(field.type(), rows, {nullptr, offsets, bytes}, /*null_count=*/0));
}

}  // namespace fitmill::tables
