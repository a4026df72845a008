#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>

// How a typed value is written as a cell.
namespace fitmill {

inline constexpr size_t kLongestNumber = 32;

/// For a number below 100 million. Unlike to_chars, it takes no branch on the number of digits.
inline char* spell_short(uint64_t value, char* out) {
  // Two groups of four digits, then four of two, then a digit in each byte.
  const uint64_t fours = value / 10'000 | value % 10'000 << 32;
  const uint64_t hundreds = fours * 10'486 >> 20 & 0x7f'0000'007f;
  const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const uint64_t tens = twos * 103 >> 10 & 0x000f'000f'000f'000f;
  const uint64_t digits = tens | (twos - 10 * tens) << 8;
  const int zeros = std::countr_zero(digits | uint64_t{1} << 56) / 8;
  const uint64_t text = (digits | 0x3030'3030'3030'3030) >> 8 * zeros;
  std::memcpy(out, &text, sizeof(text));
  return out + sizeof(text) - zeros;
}

/// The digits of each number below 1000, with their count in the last byte.
inline constexpr auto kSpeltNumbers = [] {
  std::array<std::array<char, 4>, 1000> all{};
  for (size_t number = 0; number < all.size(); ++number) {
    char* const digits = all[number].data();
    digits[3] = std::to_chars(digits, digits + 3, number).ptr - digits;
  }
  return all;
}();

/// Every digit of an integer, and the fewest that give a float back, so that the float nearest to
/// 0.1 is `0.1`. NaN is empty. `out` has room for the longest. Returns the end.
template <class Number>
char* spell_number(Number value, char* out) {
  if constexpr (std::floating_point<Number>) {
    constexpr auto kExact = static_cast<Number>(uint64_t{1} << std::numeric_limits<Number>::digits);
    if (std::isnan(value)) return out;
    if (std::abs(value) < kExact && static_cast<Number>(static_cast<int64_t>(value)) == value)
      return spell_number(static_cast<int64_t>(value), out);
  } else if (static_cast<uint64_t>(value) < kSpeltNumbers.size()) {
    const auto spelt = kSpeltNumbers[value];
    std::memcpy(out, spelt.data(), spelt.size());
    return out + spelt.back();
  } else if (static_cast<uint64_t>(value) < 100'000'000) {
    return spell_short(value, out);
  }
  return std::to_chars(out, out + kLongestNumber, value).ptr;
}

template <class Number>
void append_number(Number value, std::string& out) {
  std::array<char, kLongestNumber> digits;  // NOLINT(*-member-init): written next.
  out.append(digits.data(), spell_number(value, digits.data()) - digits.data());
}

/// Whether all of it is ASCII with no control character.
inline bool is_plain_text(std::string_view bytes) {
  bool is_odd = false;
  for (const char c : bytes) is_odd |= static_cast<signed char>(c) < ' ';
  return !is_odd;
}

/// As they are if they are text, and otherwise in hexadecimal.
void append_bytes(std::string_view bytes, std::string& out);

/// Builds a list in brackets, at the end of a cell's text.
class ListSpeller {
 public:
  explicit ListSpeller(std::string& out) : out_(out) { out_ += '['; }

  /// Has `spell` add an item as it would a cell. If that adds nothing, the item is null.
  void add(bool is_text, const auto& spell) {
    if (out_.back() != '[') out_ += ',';
    const size_t start = out_.size();
    spell(out_);
    finish_item(start, is_text);
  }
  void finish() { out_ += ']'; }

 private:
  void finish_item(size_t start, bool is_text);

  std::string& out_;
};

}  // namespace fitmill
