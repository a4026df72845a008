#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fitmill {

/// Cuts a cell into items. A list is written `a|b`, or in brackets as JSON, Python, NumPy and
/// Spark write one. The separator parts items in both, so that a list is the same in every format.
class ListReader {
 public:
  /// False if the cell has lists or objects within its list, or has been abridged with `...`.
  [[nodiscard]] bool read(std::string_view cell, char separator);

  /// Views of the last cell, or of this. A null is empty.
  [[nodiscard]] std::span<const std::string_view> items() const { return items_; }

 private:
  void add(std::string_view text, char separator);
  bool take_quoted(std::string_view& rest, char separator);

  std::vector<std::string_view> items_;
  std::deque<std::string> unescaped_;
};

constexpr bool is_bracketed(std::string_view cell) {
  return cell.size() >= 2 && cell.front() == '[' && cell.back() == ']';
}

/// Adds `text` as a JSON string, which is also how a list in brackets holds it.
void append_quoted(std::string_view text, std::string& out);

}  // namespace fitmill
