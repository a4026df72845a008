#include "fitmill/features/lists.h"

#include <algorithm>

#include "fitmill/base/json.h"

namespace fitmill {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// JSON's escapes, or else Python's for a quote or a backslash.
std::string unescape(std::string_view quoted) {
  if (const auto json = nlohmann::json::parse(quoted, nullptr, false); json.is_string())
    return json;
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) text += quoted[quoted[i] == '\\' ? ++i : i];
  return text;
}

// NumPy parts numbers by spaces alone, and Spark leaves text with spaces unquoted.
std::string_view take_bare(std::string_view& rest) {
  const bool is_number =
      is_digit(rest[0]) || rest[0] == '-' || rest[0] == '.' || rest.starts_with("nan ");
  size_t size = 0;
  while (size < rest.size() && rest[size] != ',' && !(is_number && is_space(rest[size]))) ++size;
  const std::string_view item = trim(rest.substr(0, size));
  rest.remove_prefix(size);
  return item;
}

}  // namespace

void ListReader::add(std::string_view text, char separator) {
  for (size_t start = 0, end = 0; start <= text.size(); start = ++end) {
    while (end < text.size() && text[end] != separator) ++end;
    if (end > start || !is_space(separator))
      items_.push_back(trim(text.substr(start, end - start)));
  }
}

bool ListReader::take_quoted(std::string_view& rest, char separator) {
  size_t close = 1;
  while (close < rest.size() && rest[close] != rest[0]) close += rest[close] == '\\' ? 2 : 1;
  if (close >= rest.size()) return false;
  const std::string_view inner = rest.substr(1, close - 1);
  add(inner.find('\\') == kNowhere ? inner
                                   : unescaped_.emplace_back(unescape(rest.substr(0, close + 1))),
      separator);
  rest.remove_prefix(close + 1);
  return true;
}

bool ListReader::read(std::string_view cell, char separator) {
  items_.clear();
  unescaped_.clear();
  if (!is_bracketed(cell)) {
    if (!cell.empty()) add(cell, separator);
    return true;
  }
  for (std::string_view rest = cell.substr(1, cell.size() - 2); !rest.empty();) {
    const char lead = rest[0];
    if (lead == ',' || is_space(lead)) {
      rest.remove_prefix(1);
    } else if (lead == '"' || lead == '\'') {
      if (!take_quoted(rest, separator)) return false;
    } else {
      const std::string_view item = take_bare(rest);
      if (lead == '[' || lead == '{' || item == "...") return false;
      const bool is_null =
          !is_digit(lead) && (item == "null" || item == "None" || item == "nan" || item == "NaN");
      is_null ? (void)items_.emplace_back() : add(item, separator);
    }
  }
  return true;
}

void append_quoted(std::string_view text, std::string& out) {
  const auto is_plain = [](char c) { return c >= ' ' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += json_text(text);
  }
}

}  // namespace fitmill
