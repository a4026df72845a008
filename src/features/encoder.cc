#include "fitmill/features/encoder.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "fitmill/base/random.h"
#include "fitmill/features/timestamp.h"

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

// `out` has the entries in the order of `rows`. An id means another thing in each field.
void group_by_field(const RawRows& rows, size_t field_count, Batch& out) {
  const auto& [starts, ids, values, fields] = rows.sparse;
  std::vector<uint32_t> bags(values.size());
  out.bag_starts.assign(rows.count * field_count + 2, 0);
  for (size_t row = 0; row < rows.count; ++row) {
    for (size_t i = starts[row]; i < starts[row + 1]; ++i) {
      bags[i] = row * field_count + std::min<size_t>(fields[i], field_count - 1);
      ++out.bag_starts[bags[i] + 2];
    }
  }
  // Each bag's start lies one place on, where counting it up leaves the start of the next.
  std::partial_sum(out.bag_starts.begin(), out.bag_starts.end(), out.bag_starts.begin());
  const Buffer<Key> keys = out.keys;
  const Buffer<float> scales = out.values;
  for (size_t i = 0; i < bags.size(); ++i) {
    const uint32_t place = out.bag_starts[bags[i] + 1]++;
    out.keys[place] = scramble(keys[i] + fields[i]);
    out.values[place] = scales[i];
  }
  out.bag_starts.pop_back();
}

}  // namespace

void Encoder::tabulate_small_numbers(const NumberEncoding& number, Column& column) const {
  const size_t tokens = number.token_count();
  column.small_tokens.resize((kEmptyCell + 1) * tokens);
  for (size_t code = 0; code <= kEmptyCell; ++code) {
    const std::string cell = code == kEmptyCell ? "" : std::to_string(code);
    const double value = read_number(cell, encoding_.null_values).value_or(NAN);
    column.small_scaled.push_back(number.scale(value));
    number.write_tokens(column.space, value, column.small_tokens.data() + code * tokens);
  }
}

void Encoder::encode(const RawRows& rows, Batch& out) const {
  out.rows = rows.count;
  out.labels.clear();
  out.weights.clear();
  out.numbers.resize(rows.count * layout_.numbers);
  if (encoding_.sparse_fields > 0) return encode_sparse(rows, out);
  if (!shifts_.empty()) return encode_arrays(rows, out);

  out.keys.resize(rows.count * keys_per_row());
  // Column by column, the writes would wait for each line in turn. In order, they are fetched
  // ahead.
  std::ranges::fill(out.keys, 0);
  std::ranges::fill(out.numbers, 0.0F);
  for (size_t index = 0; index < columns_.size(); ++index) {
    const Column& column = columns_[index];
    const Feature& feature = encoding_.features[index];
    const size_t count =
        rows.columns[index].stride == 0 ? std::min<size_t>(rows.count, 1) : rows.count;
    Key* const keys = out.keys.data() + column.keys.begin;
    float* const numbers = out.numbers.data() + column.numbers.begin;
    if (feature.number) {
      encode_numbers(index, *feature.number, rows, count, out);
    } else if (feature.vector) {
      encode_vectors(index, *feature.vector, rows, count, out);
    } else if (feature.is_time) {
      encode_times(index, rows, count, out);
    } else if (!feature.list) {
      column.space.of_column(rows.columns[index], count, keys, keys_per_row());
    }
    for (size_t row = count; row < rows.count; ++row) {
      std::copy_n(keys, column.keys.size(), keys + row * keys_per_row());
      std::copy_n(numbers, column.numbers.size(), numbers + row * layout_.numbers);
    }
  }
  encode_crosses(out);
  if (layout_.is_ragged()) encode_lists(rows, out);
}

void Encoder::encode_crosses(Batch& out) const {
  for (const Cross& cross : crosses_) {
    for (size_t row = 0; row < out.rows; ++row) {
      Key* const keys = &out.keys[row * keys_per_row()];
      Key combined = 0;
      for (const size_t part : cross.parts) combined = cross.space.of_code(combined, keys[part]);
      keys[cross.place] = combined;
    }
  }
}

void Encoder::encode_times(size_t feature, const RawRows& rows, size_t count, Batch& out) const {
  const Column& column = columns_[feature];
  for (size_t row = 0; row < count; ++row) {
    const std::string_view cell = rows.columns[feature][row];
    std::optional<HourOfWeek> time = HourOfWeek{-1, -1};
    if (!is_null(canonical(cell), encoding_.null_values)) time = hour_of_week(cell);
    if (!time) throw not_a_time(rows.locate(row), encoding_.features[feature].name, cell);
    Key* const keys = &out.keys[row * keys_per_row() + column.keys.begin];
    keys[0] = column.space.of_code(1, time->hour);
    keys[1] = column.space.of_code(2, time->weekday);
  }
}

void Encoder::encode_numbers(size_t feature, const NumberEncoding& number, const RawRows& rows,
                             size_t count, Batch& out) const {
  const Column& column = columns_[feature];
  const TextColumn cells = rows.columns[feature];
  const size_t stride = keys_per_row();
  const size_t token_count = number.token_count();
  const size_t numbers_per_row = layout_.numbers;
  float* const first_number = out.numbers.data() + column.numbers.begin;
  const float* const small_scaled = column.small_scaled.data();
  Key* const first_token = out.keys.data() + column.keys.begin;
  const auto value_of = [&](std::string_view cell) {
    const bool is_plain = !has_numeric_nulls_ && !cell.empty() && is_digit(cell.back());
    const auto value = is_plain ? parse<double>(cell) : std::nullopt;
    return value ? value : read_number(cell, encoding_.null_values);
  };
  for (size_t row = 0; row < count; ++row) {
    float& scaled = first_number[row * numbers_per_row];
    Key* const tokens = first_token + row * stride;
    if (const size_t code = small_code(cells.peek(row)); code <= kEmptyCell) {
      scaled = small_scaled[code];
      for (size_t i = 0; i < token_count; ++i)
        tokens[i] = column.small_tokens[code * token_count + i];
    } else if (const auto value = value_of(cells[row])) {
      scaled = number.scale(*value);
      number.write_tokens(column.space, *value, tokens);
    } else {
      throw Error(rows.locate(row), "column {}: expected a number, got {}",
                  quote(encoding_.features[feature].name), quote(cells[row]))
          .with_hint(
              "if this marks a missing value, add it to data.null_values; if the column "
              "holds codes, train with it in features.category");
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
  const auto& [starts, ids, values, fields] = rows.sparse;
  out.keys.resize(values.size());
  KeySpace("").of_column(ids, values.size(), out.keys.data(), 1);

  // Large values are squashed, and 1 stays 1.
  out.values.resize(values.size());
  std::ranges::transform(values, out.values.begin(), [](float value) -> float {
    return value == 1 ? 1 : signed_log(value) / std::numbers::ln2;
  });

  if (encoding_.schema.names_fields) return group_by_field(rows, layout_.fields, out);
  out.bag_starts.clear();
  for (size_t row = 0; row < rows.count; ++row) {
    for (uint32_t field = 0; field < layout_.fields; ++field) {
      out.bag_starts.push_back(std::min(starts[row] + field, starts[row + 1]));
    }
  }
  out.bag_starts.push_back(values.size());
}

}  // namespace fitmill
