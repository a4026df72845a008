#include "data/text/libsvm.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "fitmill/kernels/separators.h"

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

// Whether a word looks like the start of an entry.
bool is_entry(std::string_view word) {
  const size_t end = word.find_first_not_of("0123456789");
  const bool has_id = end > 0 && end != std::string_view::npos && word[end] == ':';
  return (has_id || word.starts_with("qid:")) &&
         word.find_first_of(",;|") == std::string_view::npos;
}

// Eight at a time, since a loop over them would end at random. `text` is in a TextTable.
size_t count_digits(const char* text) {
  for (size_t count = 0;; count += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, text + count, sizeof(word));
    word ^= 0x3030303030303030;
    const uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
    if (others != 0) return count + std::countr_zero(others) / 8;
  }
}

// `entry` lies in `out.raw`.
bool add_entry(std::string_view entry, bool names_field, ChunkText& out) {
  if (names_field) {
    const size_t digits = count_digits(std::to_address(entry.begin()));
    const size_t field = parse<size_t>(entry.substr(0, digits)).value_or(SIZE_MAX);
    if (field >= kMostSparseFields || digits == entry.size() || entry[digits] != ':') return false;
    out.fields.push_back(field);
    entry.remove_prefix(digits + 1);
  }
  const char* id = entry.data();
  const size_t colon = count_digits(id);
  if (colon == 0 || id[colon] != ':') return false;
  const std::string_view text = entry.substr(colon + 1);
  const double value = text == "1" ? 1 : parse<double>(text).value_or(NAN);
  if (!(std::abs(value) <= std::numeric_limits<float>::max())) return false;
  while (id[0] == '0' && id[1] != ':') ++id;
  out.id_bounds.push_back(id - out.raw.text().data());
  out.id_bounds.push_back(text.data() - out.raw.text().data());
  out.values.push_back(value);
  return true;
}

Error bad_entry(const Location& where, std::string_view entry, bool names_field) {
  return Error(where, "expected an entry such as {}12:0.5, got {}", names_field ? "3:" : "",
               quote(entry))
      .with_hint("an entry is {}a whole number, a colon and a finite number",
                 names_field ? fmt::format("a field below {}, a colon, ", kMostSparseFields) : "");
}

}  // namespace

bool LibsvmFormat::recognises(std::string_view head, char newline) {
  for (const std::string& line : fitmill::split(head.substr(0, 8192), newline)) {
    std::string_view words = without_comment(line);
    const std::string_view label = take_word(words);
    if (label.empty()) continue;
    if (label.find_first_of(",;|\"") != std::string_view::npos) return false;
    if (words.empty() && !is_entry(label)) continue;
    if (!is_entry(label) && !fitmill::parse<double>(label)) return false;
    // Two entries are enough to judge by: a mistake after them is better reported as one.
    return is_entry(words.empty() ? label : take_word(words)) &&
           (words.empty() || take_word(words).contains(':'));
  }
  return false;
}

bool LibsvmFormat::names_fields(std::string_view head) {
  for (const std::string& line : fitmill::split(head.substr(0, 8192), '\n')) {
    for (std::string_view words = without_comment(line); !words.empty();) {
      const std::string_view word = take_word(words);
      if (is_entry(word) && is_digit(word[0])) return std::ranges::count(word, ':') == 2;
    }
  }
  return false;
}

bool LibsvmFormat::is_blank(std::string_view row) const {
  row = trim(row);
  return row.empty() || row.front() == '#';
}

void LibsvmFormat::parse(const std::string& path, const Chunk& chunk, ChunkText& text,
                         std::span<const size_t> columns, RawRows& out) const {
  text.cells.clear();
  text.id_bounds.clear();
  text.values.clear();
  text.fields.clear();
  const bool has_fields = schema().names_fields;
  text.entry_starts.assign(1, 0);
  Buffer<uint32_t> ends;
  for_each_row(text.raw.text(), [&](std::string_view row, size_t lines_above) {
    std::string_view words = without_comment(row);
    std::string_view after_label = words;
    const bool has_label = !take_word(after_label).contains(':');
    text.cells.add(has_label ? take_word(words) : "");
    std::string_view query;
    ends.resize(words.size() + 1);
    ends.resize(kernels::find_separators(words, ' ', '\t', ends.data()));
    ends.push_back(words.size() + 1);
    for (size_t start = 0; const size_t end : ends) {
      const std::string_view entry = words.substr(start, end - start - 1);
      start = end;
      if (entry.empty() || add_entry(entry, has_fields, text)) continue;
      if (!entry.starts_with("qid:"))
        throw bad_entry({path, chunk.first_line + lines_above}, entry, has_fields);
      query = entry.substr(entry.find(':') + 1);
    }
    text.cells.add(query);
    text.entry_starts.push_back(text.values.size());
  });
  out.count = text.entry_starts.size() - 1;
  out.columns.clear();
  for (const size_t column : columns) out.columns.push_back(text.cells.column(column, 2));
  const char* const start = text.raw.text().data();
  out.sparse = {text.entry_starts, {start, text.id_bounds.data(), 2}, text.values, text.fields};
}

}  // namespace fitmill
