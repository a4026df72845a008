#include "fitmill/features/encoder.h"
#include "fitmill/base/settings.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

constexpr size_t kSmallNumbers = 256;
constexpr size_t kEmptyCell = kSmallNumbers;

// A small whole number's value, or kEmptyCell, or something greater for any other cell. Arithmetic
// takes the place of branches, which the random lengths of counts would defeat.
size_t small_code(TextColumn::Peek cell) {
  // Four digits, with the last in the top byte.
  const uint32_t digits = ((cell.word ^ 0x30303030) & cell.mask) << (8 * ((4 - cell.size) % 8));
  const uint32_t faults = ((digits + 0x76767676) | digits) & 0x80808080;
  const uint32_t pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff;
  const size_t value = (pairs * (100 * 0x10000 + 1)) >> 16;
  // Shifted, a fault outweighs any code. 256 is no small number, and must not pass for empty.
  const size_t excess = (faults | (cell.size / 4) | (value / kSmallNumbers)) << 16;
  return value + kEmptyCell * size_t{cell.size == 0} + excess;
}

}  // namespace

Encoder::Encoder(Encoding encoding) : encoding_(std::move(encoding)) {
  if (encoding_.sparse_fields > 0) {
    layout_.fields = encoding_.sparse_fields;
    return;
  }
  layout_.field_starts = {0};
  if (const auto& [shape, means, deviations] = encoding_.array; !shape.empty()) {
    layout_.shape = shape;
    layout_.numbers = size_of(shape);
    for (size_t i = 0; i < layout_.numbers; ++i) {
      shifts_.push_back(one_or_each(means, i));
      factors_.push_back(1 / one_or_each(deviations, i));
    }
    return;
  }
  const NameIndex names(encoding_.feature_names());
  for (const Feature& feature : encoding_.features) {
    const std::string& name = feature.name;
    const NumberEncoding* const number = feature.number ? &*feature.number : nullptr;
    // Letter case counts only between names that differ in nothing else.
    const std::string lower = lowercase(name);
    const KeySpace space(names.find(lower) == columns_.size() ? lower : name);
    Column& column = columns_.emplace_back(space, layout_.field_starts.back(), layout_.numbers);
    const size_t tokens = number != nullptr ? number->token_count() : 1;
    if (tokens > 0) {
      layout_.field_starts.push_back(column.first_key + tokens);
      layout_.field_names.push_back(name);
    }
    if (number == nullptr) continue;

    ++layout_.numbers;
    layout_.number_names.push_back(name);
    column.small_tokens.resize((kEmptyCell + 1) * tokens);
    for (size_t code = 0; code <= kEmptyCell; ++code) {
      const std::string cell = code == kEmptyCell ? "" : std::to_string(code);
      const double value = read_number(cell, encoding_.null_values).value_or(NAN);
      column.small_scaled.push_back(number->scale(value));
      number->write_tokens(column.space, value, column.small_tokens.data() + code * tokens);
    }
  }
  layout_.fields = layout_.field_starts.size() - 1;
  layout_.shape = {static_cast<int64_t>(layout_.numbers)};
}

void Encoder::encode(const RawRows& rows, Batch& out) const {
  out.rows = rows.count;
  out.labels.clear();
  out.weights.clear();
  out.numbers.resize(rows.count * layout_.numbers);
  if (layout_.is_ragged()) return encode_sparse(rows, out);
  if (!shifts_.empty()) return encode_arrays(rows, out);

  const size_t keys_per_row = layout_.field_starts.back();
  out.keys.resize(rows.count * keys_per_row);
  // Column by column, the writes would wait for each line in turn. In order, they are fetched
  // ahead.
  std::ranges::fill(out.keys, 0);
  std::ranges::fill(out.numbers, 0.0F);
  for (size_t feature = 0; feature < columns_.size(); ++feature) {
    const Column& column = columns_[feature];
    const auto& number = encoding_.features[feature].number;
    const size_t count =
        rows.columns[feature].stride == 0 ? std::min<size_t>(rows.count, 1) : rows.count;
    Key* const keys = out.keys.data() + column.first_key;
    if (number) {
      encode_numbers(feature, *number, rows, count, out);
    } else {
      column.space.of_column(rows.columns[feature], count, keys, keys_per_row);
    }
    for (size_t row = count; row < rows.count; ++row) {
      std::copy_n(keys, number ? number->token_count() : 1, keys + row * keys_per_row);
      if (number) out.numbers[row * layout_.numbers + column.number] = out.numbers[column.number];
    }
  }
}

void Encoder::encode_numbers(size_t feature, const NumberEncoding& number, const RawRows& rows,
                             size_t count, Batch& out) const {
  const Column& column = columns_[feature];
  const TextColumn cells = rows.columns[feature];
  const size_t keys_per_row = layout_.field_starts.back();
  const size_t token_count = number.token_count();
  const size_t numbers_per_row = layout_.numbers;
  float* const first_number = out.numbers.data() + column.number;
  const float* const small_scaled = column.small_scaled.data();
  Key* const first_token = out.keys.data() + column.first_key;
  for (size_t row = 0; row < count; ++row) {
    float& scaled = first_number[row * numbers_per_row];
    Key* const tokens = first_token + row * keys_per_row;
    if (const size_t code = small_code(cells.peek(row)); code <= kEmptyCell) {
      scaled = small_scaled[code];
      for (size_t i = 0; i < token_count; ++i)
        tokens[i] = column.small_tokens[code * token_count + i];
    } else if (const auto value = read_number(cells[row], encoding_.null_values)) {
      scaled = number.scale(*value);
      number.write_tokens(column.space, *value, tokens);
    } else {
      throw Error(rows.locate(row), "column {}: expected a number, got {}",
                  quote(encoding_.features[feature].name), quote(cells[row]))
          .with_hint(
              "if this marks a missing value, add it to data.null_values; if the column "
              "holds codes, add it to features.category");
    }
  }
}

void Encoder::encode_arrays(const RawRows& rows, Batch& out) const {
  out.keys.clear();
  const size_t width = layout_.numbers;
  for (size_t row = 0; row < rows.count; ++row) {
    const float* const from = &rows.dense[row * width];
    float* const to = &out.numbers[row * width];
    uint32_t infinities = 0;
    for (size_t i = 0; i < width; ++i) {
      const float scaled = (from[i] - shifts_[i]) * factors_[i];
      // Masked, not branched on, so that the compiler makes SIMD of the loop.
      to[i] =
          std::bit_cast<float>(std::bit_cast<uint32_t>(scaled) & -uint32_t{!std::isnan(scaled)});
      infinities |= uint32_t{std::abs(scaled) == INFINITY};
    }
    if (infinities != 0) {
      throw Error(rows.locate(row), "a value is infinite, or too large for a 32-bit float")
          .with_hint("write a missing value as NaN");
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
