#include "fitmill/features/encoder.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace fitmill {
namespace {

constexpr size_t kSmallNumbers = 256;
constexpr size_t kEmptyCell = kSmallNumbers;
constexpr size_t kNotSmall = kSmallNumbers + 1;

// A small whole number's value, or kEmptyCell, or kNotSmall. Arithmetic takes the place of
// branches, which the random lengths of counts would defeat.
size_t small_code(std::string_view cell) {
  const char* const text = cell.data();
  size_t value = 0;
  size_t faults = cell.size() / 4;
  for (size_t i = 0; i < 3; ++i) {
    const size_t present = i < cell.size() ? 1 : 0;
    const size_t digit = static_cast<uint8_t>(text[i * present] - '0') * present;
    value += value * 9 * present + digit;
    faults += digit > 9 ? 1 : 0;
  }
  if (faults + value / kSmallNumbers != 0) return kNotSmall;
  return value + kEmptyCell * size_t{cell.empty()};
}

}  // namespace

Encoder::Encoder(Encoding encoding) : encoding_(std::move(encoding)) {
  if (encoding_.sparse_fields > 0) {
    layout_.fields = encoding_.sparse_fields;
    return;
  }
  layout_.field_starts = {0};
  for (const auto& [name, number] : encoding_.features) {
    Column& column =
        columns_.emplace_back(KeySpace(name), layout_.field_starts.back(), layout_.numbers);
    const size_t tokens = number ? number->token_count() : 1;
    if (tokens > 0) layout_.field_starts.push_back(column.first_key + tokens);
    if (!number) continue;

    ++layout_.numbers;
    column.small_tokens.resize((kEmptyCell + 1) * tokens);
    for (size_t code = 0; code <= kEmptyCell; ++code) {
      const std::string cell = code == kEmptyCell ? "" : std::to_string(code);
      const double value = read_number(cell, encoding_.null_values).value_or(NAN);
      column.small_scaled.push_back(number->scale(value));
      number->write_tokens(column.space, value, column.small_tokens.data() + code * tokens);
    }
  }
  layout_.fields = layout_.field_starts.size() - 1;
}

void Encoder::encode(const RawRows& rows, Batch& out) const {
  out.rows = rows.count;
  out.labels.clear();
  out.numbers.resize(rows.count * layout_.numbers);
  if (layout_.is_ragged()) return encode_sparse(rows, out);

  const size_t keys_per_row = layout_.field_starts.back();
  out.keys.resize(rows.count * keys_per_row);
  for (size_t feature = 0; feature < columns_.size(); ++feature) {
    if (const auto& number = encoding_.features[feature].number) {
      encode_numbers(feature, *number, rows, out);
      continue;
    }
    columns_[feature].space.of_column(rows.columns[feature], out.rows,
                                      out.keys.data() + columns_[feature].first_key, keys_per_row);
  }
}

void Encoder::encode_numbers(size_t feature, const NumberEncoding& number, const RawRows& rows,
                             Batch& out) const {
  const Column& column = columns_[feature];
  const TextColumn cells = rows.columns[feature];
  const size_t keys_per_row = layout_.field_starts.back();
  const size_t token_count = number.token_count();
  for (size_t row = 0; row < rows.count; ++row) {
    const std::string_view cell = cells[row];
    float& scaled = out.numbers[row * layout_.numbers + column.number];
    Key* const tokens = out.keys.data() + row * keys_per_row + column.first_key;
    if (const size_t code = small_code(cell); code != kNotSmall) {
      scaled = column.small_scaled[code];
      std::copy_n(column.small_tokens.data() + code * token_count, token_count, tokens);
    } else if (const auto value = read_number(cell, encoding_.null_values)) {
      scaled = number.scale(*value);
      number.write_tokens(column.space, *value, tokens);
    } else {
      throw Error(rows.locate(row), "column {}: expected a number, got {}",
                  quote(encoding_.features[feature].name), quote(cell))
          .with_hint(
              "if this marks a missing value, add it to data.null_values; if the column "
              "holds codes, add it to features.category");
    }
  }
}

void Encoder::encode_sparse(const RawRows& rows, Batch& out) const {
  const auto& [starts, ids, values] = rows.sparse;
  out.keys.resize(values.size());
  KeySpace("").of_column(ids, values.size(), out.keys.data(), 1);

  // Large values are squashed, and 1 stays 1.
  out.values.resize(values.size());
  std::ranges::transform(values, out.values.begin(), [](float value) -> float {
    return value == 1 ? 1 : signed_log(value) / std::numbers::ln2;
  });

  out.bag_starts.clear();
  for (size_t row = 0; row < rows.count; ++row) {
    for (uint32_t field = 0; field < layout_.fields; ++field) {
      out.bag_starts.push_back(std::min(starts[row] + field, starts[row + 1]));
    }
  }
  out.bag_starts.push_back(values.size());
}

}  // namespace fitmill
