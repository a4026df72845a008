#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fitmill {

/// Spaces and control characters, which count for nothing round a value.
constexpr bool is_space(char c) { return static_cast<unsigned char>(c) <= ' '; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// The number that the whole of `text` spells, if it does. A leading plus is allowed.
template <class Number>
std::optional<Number> parse(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  Number value{};
  const char* const begin = text.data();
  const auto [end, error] = std::from_chars(begin, begin + text.size(), value);
  if (error != std::errc() || end != begin + text.size()) return std::nullopt;
  return value;
}

/// Letter case is ASCII's in both of these.
std::string lowercase(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// The trimmed parts of `text`. Empty text has none.
std::vector<std::string> split(std::string_view text, char separator);

/// Escapes whatever a terminal would act on, and bytes that are not UTF-8.
std::string printable(std::string_view text);

/// The user's text for a message: printable, in single quotes, and cut if it is long.
std::string quote(std::string_view text);

/// The first few of `texts`, quoted, for a message.
std::string quote_some(std::span<const std::string> texts);

bool is_utf8(std::string_view text);

/// The candidate that `text` is most likely a misspelling of, if any is close.
std::optional<std::string> nearest(std::string_view text, std::span<const std::string> candidates);

/// 1234567 as "1,234,567".
std::string with_commas(uint64_t count);

/// Lines of left-aligned columns, indented by two spaces.
std::string align_columns(std::span<const std::vector<std::string>> rows);

}  // namespace fitmill
