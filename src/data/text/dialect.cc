#include "data/text/dialect.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "data/text/text_format.h"

namespace fitmill {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// The place of the quote that closes the one at `open`.
size_t closing_quote(std::string_view text, size_t open) {
  size_t at = text.find('"', open + 1);
  while (at != kNowhere && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

// Whether only spaces lie between the start of a cell and `at`.
bool starts_cell(std::string_view row, size_t at, char delimiter) {
  while (at > 0 && row[at - 1] == ' ' && delimiter != ' ') --at;
  return at == 0 || row[at - 1] == delimiter;
}

// A quick test that passes most lines which end outside quotes. An even run of quotes changes
// nothing, and an odd one that cannot open a cell either closes one or is plain text.
bool plainly_ends_outside_quotes(std::string_view line, char delimiter) {
  while (const void* const found = memrchr(line.data(), '"', line.size())) {
    const size_t last = static_cast<const char*>(found) - line.data();
    const size_t first = line.find_last_not_of('"', last) + 1;
    if ((last - first) % 2 == 0) return !starts_cell(line, first, delimiter);
    line = line.substr(0, first);
  }
  return true;
}

// What lay between quotes, with each doubled quote single and each CRLF a plain line feed.
std::string_view unescape(std::string_view inner, std::string& buffer) {
  if (std::ranges::none_of(inner, [](char c) { return c == '"' || c == '\r'; })) return inner;
  buffer.clear();
  for (size_t i = 0; i < inner.size(); i += inner[i] == '"' ? 2 : 1) {
    if (!inner.substr(i).starts_with("\r\n")) buffer += inner[i];
  }
  return buffer;
}

bool all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

// Such as 1.234.567.
bool is_grouped(std::string_view digits) {
  if (digits.size() < 5 || digits.size() % 4 == 0 || digits[0] == '0') return false;
  for (size_t i = 0; i < digits.size(); ++i) {
    if ((digits.size() - i) % 4 == 0 ? digits[i] != '.' : !is_digit(digits[i])) return false;
  }
  return true;
}

// The cell with a decimal point if it is a number with a decimal comma, or else as it is.
std::string_view with_decimal_point(std::string_view cell, DecimalMark mark, std::string& buffer) {
  const std::string_view number = trim(cell);
  const size_t sign = number.starts_with('-') || number.starts_with('+') ? 1 : 0;
  const size_t comma = number.find(',');
  const std::string_view whole = number.substr(0, comma).substr(sign);
  const bool has_thousands = mark == DecimalMark::kComma && is_grouped(whole);
  if (!has_thousands && (comma == kNowhere || !all_digits(whole))) return cell;
  buffer = number;
  std::erase(buffer, '.');
  std::ranges::replace(buffer, ',', '.');
  const bool is_number = number.find('.', comma) == kNowhere && parse<double>(buffer).has_value();
  return is_number ? buffer : cell;
}

}  // namespace

size_t Dialect::row_size(std::string_view text) const {
  size_t size = line_size(text, newline);
  if (!quotes || plainly_ends_outside_quotes(text.substr(0, size), delimiter)) return size;
  for (size_t at = 0; size != kNowhere; ++at) {
    at = text.substr(0, size).find('"', at);
    if (at == kNowhere) break;
    if (!starts_cell(text, at, delimiter)) continue;
    at = closing_quote(text, at);
    if (at == kNowhere) return kNowhere;
    if (at >= size) {
      const size_t rest = line_size(text.substr(at), newline);
      size = rest == kNowhere ? kNowhere : at + rest;
    }
  }
  return size;
}

size_t Dialect::split(std::string_view row, TextTable& out) const {
  const size_t before = out.cell_count();
  std::string unquoted;
  std::string number;
  for (size_t start = 0; start <= row.size();) {
    size_t open = start;
    while (open < row.size() && row[open] == ' ' && delimiter != ' ') ++open;
    const bool is_quoted = quotes && open < row.size() && row[open] == '"';
    const size_t close = is_quoted ? closing_quote(row, open) : start;
    if (close == kNowhere) throw Error("a quote is never closed");
    const size_t end = std::min(row.find(delimiter, close), row.size());

    std::string_view cell = row.substr(start, end - start);
    if (is_quoted) {
      const std::string_view inner = row.substr(open + 1, close - open - 1);
      if (trim(row.substr(close + 1, end - close - 1)).empty()) {
        cell = unescape(inner, unquoted);
      } else if (inner.find(newline) != kNowhere) {
        // Text such as `"Best" offer` stands as it is, but not over lines.
        throw Error("the quote in {} is not closed at the end of a cell", quote(cell))
            .with_hint("close the quote, or set data.quotes=false if quotes are plain text here");
      }
    }
    out.add(decimal == DecimalMark::kPoint ? cell : with_decimal_point(cell, decimal, number));
    start = end + 1;
  }
  return out.cell_count() - before;
}

}  // namespace fitmill
