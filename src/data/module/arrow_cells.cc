// Arrow's arrays as cells.

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/util/float16.h>
#include <arrow/visit_type_inline.h>
#include <fmt/chrono.h>
#include <fmt/compile.h>

#include <unordered_set>

#include "data/module/arrow_support.h"
#include "data/records/spelling.h"

namespace fitmill::tables {
namespace {

using arrow::Type;

// Over all the columns of a block.
constexpr size_t kLargestBlock = size_t{256} << 20;

const arrow::DataType& stored_type(const arrow::DataType& type) {
  if (type.id() == Type::EXTENSION)
    return stored_type(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  if (type.id() == Type::DICTIONARY)
    return stored_type(*static_cast<const arrow::DictionaryType&>(type).value_type());
  return type;  // NOLINT(*-return-const-ref-from-parameter): types belong to their schema.
}

bool is_list(const arrow::DataType& type) {
  return type.id() != Type::MAP &&
         (arrow::is_list_like(type.id()) || arrow::is_list_view(type.id()));
}

// Nothing if it is not a single value.
std::optional<CellType> scalar_type(const arrow::DataType& given) {
  const Type::type id = stored_type(given).id();
  if (id == Type::BOOL) return CellType::kBoolean;
  if (id == Type::UINT64) return CellType::kUnsigned;
  if (arrow::is_integer(id) || id == Type::DURATION) return CellType::kInteger;
  if (arrow::is_floating(id)) return CellType::kReal;
  if (arrow::is_nested(id) || arrow::is_interval(id)) return std::nullopt;
  return CellType::kText;
}

void describe(const arrow::Field& field, const std::string& prefix, std::vector<ColumnFacts>& out) {
  if (field.type()->id() == Type::STRUCT) {
    for (const auto& member : field.type()->fields())
      describe(*member, prefix + field.name() + '.', out);
    return;
  }
  ColumnFacts& facts = out.emplace_back(prefix + field.name());
  const arrow::DataType& type = stored_type(*field.type());
  if (const auto scalar = scalar_type(type)) {
    if (type.id() != Type::NA) facts.note(*scalar);
  } else if (is_list(type) && scalar_type(*type.field(0)->type())) {
    facts.note(CellType::kList);
  } else {
    facts.obstacle =
        is_list(type) ? "lists of " + type.field(0)->type()->name() + "s" : type.name() + "s";
  }
}

// Adds the value at a place in an array, or nothing if it is null.
using Speller = std::function<void(int64_t place, std::string& out)>;

Speller speller_for(const std::shared_ptr<arrow::Array>& array);

void append_time(int64_t count, int64_t per_second, bool has_clock, std::string& out) {
  constexpr int64_t kDay = 86'400;
  // About 30,000 years, which is as far as the calendar goes.
  constexpr int64_t kFarthest = 900'000'000'000;
  const int64_t fraction = (count % per_second + per_second) % per_second;
  const int64_t seconds = count / per_second - (count % per_second < 0 ? 1 : 0);
  if (seconds > kFarthest || seconds < -kFarthest) return append_number(seconds, out);
  const int64_t clock = (seconds % kDay + kDay) % kDay;
  const std::chrono::year_month_day date(
      std::chrono::sys_days(std::chrono::days((seconds - clock) / kDay)));
  const auto to = std::back_inserter(out);
  fmt::format_to(to, FMT_COMPILE("{:04}-{:02}-{:02}"), static_cast<int>(date.year()),
                 static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  if (has_clock)
    fmt::format_to(to, FMT_COMPILE(" {:02}:{:02}:{:02}"), clock / 3600, clock / 60 % 60,
                   clock % 60);
  if (has_clock && fraction != 0) out += '.' + std::to_string(per_second + fraction).substr(1);
}

int64_t per_second(arrow::TimeUnit::type unit) {
  constexpr std::array<int64_t, 4> kCounts{1, 1'000, 1'000'000, 1'000'000'000};
  return kCounts.at(unit);
}

template <class T>
void spell(const T& type, const typename arrow::TypeTraits<T>::ArrayType& array, int64_t place,
           std::string& out) {
  if constexpr (std::is_same_v<T, arrow::BooleanType>) {
    out += array.Value(place) ? "true" : "false";
  } else if constexpr (std::is_same_v<T, arrow::HalfFloatType>) {
    append_number(arrow::util::Float16::FromBits(array.Value(place)).ToFloat(), out);
  } else if constexpr (arrow::is_number_type<T>::value || arrow::is_duration_type<T>::value) {
    append_number(array.Value(place), out);
  } else if constexpr (arrow::is_decimal_type<T>::value) {
    out += array.FormatValue(place);
  } else if constexpr (arrow::is_timestamp_type<T>::value) {
    append_time(array.Value(place), per_second(type.unit()), true, out);
  } else if constexpr (std::is_same_v<T, arrow::Date32Type>) {
    append_time(int64_t{array.Value(place)} * 86'400, 1, false, out);
  } else if constexpr (std::is_same_v<T, arrow::Date64Type>) {
    append_time(array.Value(place), 1000, false, out);
  } else if constexpr (arrow::is_time_type<T>::value) {
    std::string text;
    append_time(array.Value(place), per_second(type.unit()), true, text);
    out += text.substr(text.find(' ') + 1);
  } else if constexpr (arrow::is_string_type<T>::value ||
                       std::is_same_v<T, arrow::StringViewType>) {
    out += array.GetView(place);
  } else if constexpr (arrow::has_string_view<T>::value) {
    append_bytes(array.GetView(place), out);
  }
}

template <class ListArray>
Speller list_speller(const ListArray& list) {
  const bool is_text = scalar_type(*list.value_type()) == CellType::kText;
  return [&list, is_text, item = speller_for(list.values())](int64_t place, std::string& out) {
    if (list.IsNull(place)) return;
    ListSpeller speller(out);
    for (int64_t i = 0; i < list.value_length(place) && out.size() <= kLargestBlock; ++i)
      speller.add(is_text, [&](std::string& text) { item(list.value_offset(place) + i, text); });
    speller.finish();
  };
}

// As text writes one.
Speller uuid_speller(const arrow::FixedSizeBinaryArray& array) {
  return [&array](int64_t place, std::string& out) {
    for (int i = 0; i < array.byte_width() && array.IsValid(place); ++i) {
      fmt::format_to(std::back_inserter(out), "{}{:02x}",
                     i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", array.GetValue(place)[i]);
    }
  };
}

// `array` must outlive the result.
Speller speller_for(const std::shared_ptr<arrow::Array>& array) {
  const auto choose = [&]<class T>(const T& type) -> Speller {
    if constexpr (std::is_same_v<T, arrow::ExtensionType>) {
      const auto& storage = static_cast<const arrow::ExtensionArray&>(*array).storage();
      return type.extension_name() == "arrow.uuid"
                 ? uuid_speller(static_cast<const arrow::FixedSizeBinaryArray&>(*storage))
                 : speller_for(storage);
    } else if constexpr (std::is_same_v<T, arrow::DataType>) {
      return {};
    } else {
      const auto& typed = static_cast<const arrow::TypeTraits<T>::ArrayType&>(*array);
      if constexpr (std::is_same_v<T, arrow::DictionaryType>) {
        return [&typed, value = speller_for(typed.dictionary())](int64_t place, std::string& out) {
          if (typed.IsValid(place)) value(typed.GetValueIndex(place), out);
        };
      } else if constexpr (std::is_base_of_v<arrow::BaseListType, T>) {
        return list_speller(typed);
      } else {
        return [&type, &typed](int64_t place, std::string& out) {
          if (typed.IsValid(place)) spell(type, typed, place, out);
        };
      }
    }
  };
  Speller speller;
  (void)arrow::VisitType(*array->type(), [&](const auto& type) {
    speller = choose(type);
    return arrow::Status::OK();
  });
  return speller;
}

// The quick ways to fill a block's column, for the types that most are of. Each tells whether it
// did.

template <class T>
bool copy_numbers(const arrow::Array& array, Range rows, BlockColumn& out) {
  const auto* const values = array.data()->GetValues<typename T::c_type>(1) + rows.begin;
  const uint8_t* const validity = array.null_bitmap_data();
  const int64_t first = array.offset() + rows.begin;
  std::array<char, kChunkRows * kLongestNumber> text;  // NOLINT(*-member-init): written next.
  char* end = text.data();
  for (size_t i = 0; i < rows.size(); ++i) {
    // Nulls come at random, so a branch on them would cost more than spelling a zero.
    const bool is_valid = validity == nullptr || arrow::bit_util::GetBit(validity, first + i);
    end += (spell_number(values[i] * is_valid, end) - end) * is_valid;
    out.starts[i + 1] = end - text.data();
  }
  out.text.assign(text.data(), end);
  return true;
}

template <class Strings>
bool copy_text(const arrow::Array& given, Range rows, BlockColumn& out) {
  const auto& array = static_cast<const Strings&>(given);
  const auto* const offsets = array.raw_value_offsets() + rows.begin;
  const std::string_view text(reinterpret_cast<const char*>(array.raw_data()) + offsets[0],
                              offsets[rows.size()] - offsets[0]);
  if (text.size() > kLongestRow || (!arrow::is_string(array.type_id()) && !is_plain_text(text)))
    return false;
  // What lies under a null is not always empty.
  if (const uint8_t* const validity = array.null_bitmap_data()) {
    int64_t hidden = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      hidden |= (offsets[i + 1] - offsets[i]) &
                (int64_t{arrow::bit_util::GetBit(validity, array.offset() + rows.begin + i)} - 1);
    }
    if (hidden != 0) return false;
  }
  out.text.assign(text);
  for (size_t i = 1; i <= rows.size(); ++i) out.starts[i] = offsets[i] - offsets[0];
  return true;
}

// Polars holds all its text so.
bool copy_views(const arrow::Array& given, Range rows, BlockColumn& out) {
  const auto& array = static_cast<const arrow::StringViewArray&>(given);
  constexpr size_t kInline = arrow::BinaryViewType::kInlineSize;
  std::array<char, kChunkRows * kInline> text;  // NOLINT(*-member-init): written next.
  size_t end = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto& view = array.raw_values()[rows.begin + i];
    const size_t size = array.IsValid(rows.begin + i) ? view.size() : 0;
    if (size > kInline) return false;
    std::memcpy(&text[end], view.inlined.data.data(), kInline);
    out.starts[i + 1] = end += size;
  }
  out.text.assign(text.data(), end);
  return true;
}

bool copy_quickly(const arrow::Array& array, Range rows, BlockColumn& out) {
  switch (array.type_id()) {
    case Type::INT32:
      return copy_numbers<arrow::Int32Type>(array, rows, out);
    case Type::INT64:
      return copy_numbers<arrow::Int64Type>(array, rows, out);
    case Type::FLOAT:
      return copy_numbers<arrow::FloatType>(array, rows, out);
    case Type::DOUBLE:
      return copy_numbers<arrow::DoubleType>(array, rows, out);
    case Type::STRING:
    case Type::BINARY:
      return copy_text<arrow::BinaryArray>(array, rows, out);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return copy_text<arrow::LargeBinaryArray>(array, rows, out);
    case Type::STRING_VIEW:
      return copy_views(array, rows, out);
    default:
      return false;
  }
}

struct Column {
  size_t number;
  std::shared_ptr<arrow::Array> array;
  Speller speller;

  // Stops early at `room` bytes.
  void fill(Range rows, size_t room, BlockColumn& out) {
    if (copy_quickly(*array, rows, out)) {
      out.count = rows.size();
      return;
    }
    if (!speller) speller = speller_for(array);
    for (size_t i = 0; i < rows.size() && out.text.size() <= room; ++i) {
      speller(rows.begin + i, out.text);
      out.end_cell(i);
    }
  }
};

void flatten(const std::string& name, const std::shared_ptr<arrow::Array>& array,
             const std::string& path, PieceWriter& out, std::vector<Column>& columns) {
  if (array->type_id() != Type::STRUCT) {
    const size_t number = out.column(name);
    if (out.facts(number).is_wanted && out.facts(number).obstacle.empty())
      columns.push_back({number, array});
    return;
  }
  const auto members = check(static_cast<const arrow::StructArray&>(*array).Flatten(), path);
  for (size_t i = 0; i < members.size(); ++i)
    flatten(name + '.' + array->type()->field(i)->name(), members[i], path, out, columns);
}

}  // namespace

std::vector<ColumnFacts> describe_columns(const arrow::Schema& schema, const ColumnFilter& wanted,
                                          const std::string& path) {
  std::vector<ColumnFacts> columns;
  for (const auto& field : schema.fields()) describe(*field, "", columns);
  if (columns.size() > kMostColumns)
    throw Error(Location{path}, "the table is over the limit of {} columns",
                with_commas(kMostColumns));
  std::unordered_set<std::string_view> names;
  for (ColumnFacts& column : columns) {
    if (!names.insert(column.name).second)
      throw Error(Location{path}, "two columns are named {}", quote(column.name))
          .with_hint("rename one");
    column.is_wanted = !wanted || wanted(column.name);
  }
  return columns;
}

void write_batch(const arrow::RecordBatch* batch, std::span<const ColumnFacts> columns,
                 uint64_t first_row, const std::string& path, PieceWriter& out) {
  out.start_at(first_row + 1);
  try {
    out.declare(columns);
  } catch (const Error& error) {
    throw error.at({path});
  }
  if (batch == nullptr) return;
  std::vector<Column> present;
  for (int i = 0; i < batch->num_columns(); ++i)
    flatten(batch->column_name(i), batch->column(i), path, out, present);

  const size_t count = batch->num_rows();
  for (size_t first = 0; first < count; first += kChunkRows) {
    const Range rows{first, std::min<size_t>(count, first + kChunkRows)};
    size_t room = kLargestBlock;
    for (Column& column : present) {
      BlockColumn& cells = out.cells(column.number);
      column.fill(rows, room, cells);
      if (cells.text.size() > room) {
        throw Error(at_row(path, first_row + first + 1), "with column {}, {} rows hold over {} MiB",
                    quote(out.facts(column.number).name), rows.size(), kLargestBlock >> 20)
            .with_hint("add the column to features.ignore");
      }
      room -= cells.text.size();
    }
    out.end_block(first_row + first + 1, rows.size());
  }
}

}  // namespace fitmill::tables
