#include "data/libsvm.h"

#include <cmath>
#include <limits>

namespace fitmill {
namespace {

std::string_view without_comment(std::string_view row) {
  return trim(row.substr(0, row.find('#')));
}

// Takes the first word off `text`, which is trimmed and stays so.
std::string_view take_word(std::string_view& text) {
  size_t size = 0;
  while (size < text.size() && !is_space(text[size])) ++size;
  const std::string_view word = text.substr(0, size);
  while (size < text.size() && is_space(text[size])) ++size;
  text.remove_prefix(size);
  return word;
}

// The size of the id that an entry starts with, or 0 if it does not start with digits and a colon.
size_t id_size(std::string_view entry) {
  size_t size = 0;
  while (size < entry.size() && is_digit(entry[size])) ++size;
  return size < entry.size() && entry[size] == ':' ? size : 0;
}

bool add_entry(std::string_view entry, ChunkText& out) {
  std::string_view id = entry.substr(0, id_size(entry));
  if (id.empty()) return entry.starts_with("qid:");
  const std::string_view text = entry.substr(id.size() + 1);
  const double value = text == "1" ? 1 : parse<double>(text).value_or(NAN);
  if (!(std::abs(value) <= std::numeric_limits<float>::max())) return false;
  while (id.size() > 1 && id.front() == '0') id.remove_prefix(1);
  out.ids.add(id);
  out.values.push_back(value);
  return true;
}

}  // namespace

bool LibsvmFormat::recognises(std::string_view head, char newline) {
  for (const std::string& line : split(head.substr(0, 8192), newline)) {
    std::string_view words = without_comment(line);
    const std::string_view label = take_word(words);
    if (label.empty()) continue;
    if (label.find_first_of(",;|\"") != std::string_view::npos) return false;
    if (words.empty() && id_size(label) == 0) continue;
    // Two words are enough to judge by: a mistake after them is better reported as one.
    const auto is_entry = [](std::string_view word) {
      return (id_size(word) > 0 || word.starts_with("qid:")) &&
             word.find_first_of(",;|") == std::string_view::npos;
    };
    if (id_size(label) == 0 && !fitmill::parse<double>(label)) return false;
    return is_entry(words.empty() ? label : take_word(words)) &&
           (words.empty() || take_word(words).find(':') != std::string_view::npos);
  }
  return false;
}

bool LibsvmFormat::is_blank(std::string_view row) const {
  const auto first = std::ranges::find_if_not(row, is_space);
  return first == row.end() || *first == '#';
}

void LibsvmFormat::parse(const std::string& path, const Chunk& chunk, ChunkText& text,
                         std::span<const size_t> columns, RawRows& out) const {
  text.cells.clear();
  text.ids.clear();
  text.values.clear();
  text.entry_starts.assign(1, 0);
  for_each_row(text.raw.text(), [&](std::string_view row, size_t lines_above) {
    std::string_view words = without_comment(row);
    std::string_view after_label = words;
    const bool has_label = take_word(after_label).find(':') == std::string_view::npos;
    text.cells.add(has_label ? take_word(words) : "");
    while (!words.empty()) {
      if (const std::string_view entry = take_word(words); !add_entry(entry, text)) {
        throw Error(Location{path, chunk.first_line + lines_above},
                    "expected an entry such as 12:0.5, got {}", quote(entry))
            .with_hint("an entry is a whole number, a colon and a finite number");
      }
    }
    text.entry_starts.push_back(text.values.size());
  });
  out.count = text.cells.cell_count();
  out.columns.assign(columns.size(), text.cells.column(0, 1));
  out.sparse = {text.entry_starts, text.ids.column(0, 1), text.values};
}

}  // namespace fitmill
