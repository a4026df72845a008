#include "data/records/json_lines.h"

#include <simdjson.h>

#include <algorithm>

namespace fitmill {
namespace {

namespace json = simdjson::ondemand;

static_assert(kRecordPadding >= simdjson::SIMDJSON_PADDING);

constexpr size_t kDeepest = 16;

std::string_view without_mark(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return trim(text);
}

// Nothing for a null. As Python writes them, NaN and Infinity are numbers.
std::optional<CellType> type_of_bare(std::string_view token) {
  constexpr size_t kDigitsThatFit = 18;
  if (!token.empty() && token.size() <= kDigitsThatFit && std::ranges::all_of(token, is_digit))
    return CellType::kInteger;
  if (token == "null" || token == "NaN") return std::nullopt;
  if (token == "true" || token == "false") return CellType::kBoolean;
  if (token.find_first_not_of("-0123456789") == std::string_view::npos && parse<double>(token))
    return parse<int64_t>(token) ? CellType::kInteger : CellType::kText;
  if (!parse<double>(token)) throw Error("{} is not a JSON value", quote(token));
  return CellType::kReal;
}

void read_list(json::array list, ColumnFacts& facts, std::string& out) {
  facts.note(CellType::kList);
  out += '[';
  for (auto item : list) {
    json::value value = item.value();
    const std::string_view token = trim(value.raw_json_token());
    if (token.starts_with('[') || token.starts_with('{')) {
      facts.obstacle = token[0] == '[' ? "lists of lists" : "lists of objects";
      continue;
    }
    token.starts_with('"') ? (void)value.get_string().value() : (void)type_of_bare(token);
    if (out.back() != '[') out += ',';
    out += token;
  }
  out += ']';
}

void read_object(json::object object, const std::string& prefix, size_t depth, PieceWriter& out) {
  for (auto member : object) {
    std::string_view key = member.escaped_key();
    if (std::ranges::find(key, '\\') != key.end()) key = member.unescaped_key();
    const size_t column = depth == 0 ? out.column(key) : out.column(prefix + std::string(key));
    json::value value = member.value();
    const std::string_view token = trim(value.raw_json_token());
    ColumnFacts& facts = out.facts(column);
    if (token.starts_with('{')) {
      facts.has_members = true;
      if (depth == kDeepest) throw Error("its objects are nested over {} deep", kDeepest);
      read_object(value.get_object(), facts.name + '.', depth + 1, out);
      continue;
    }
    if (!facts.is_wanted) continue;

    // Numbers stay as they were written, so that they keep every digit.
    std::string& text = out.start_cell(column);
    if (token.starts_with('"')) {
      facts.note(CellType::kText);
      text += value.get_string().value();
    } else if (token.starts_with('[')) {
      read_list(value.get_array(), facts, text);
    } else if (const auto type = type_of_bare(token)) {
      facts.note(*type);
      text += token;
    }
    out.end_cell(column);
  }
}

[[gnu::flatten]] bool decode_line(std::string_view record, PieceWriter& out) {
  thread_local json::parser parser;
  const std::string_view line = without_mark(record);
  if (line.empty()) return false;
  if (!line.starts_with('{') || !line.ends_with('}')) {
    throw Error("expected a whole JSON object on this line, got {}", quote(line))
        .with_hint("JSON Lines has one object on each line, with no brackets or commas round them");
  }
  try {
    json::document document = parser.iterate(line, line.size() + kRecordPadding);
    read_object(document.get_object(), "", 0, out);
    if (!document.at_end()) throw Error("this line goes on after its JSON object");
    return true;
  } catch (const simdjson::simdjson_error& error) {
    Error fault("this is not valid JSON ({})", error.what());
    if (error.error() != simdjson::UTF8_ERROR) throw std::move(fault);
    throw std::move(fault).with_hint(
        "set data.encoding to the encoding that the file was saved in");
  }
}

size_t measure_line(std::string_view bytes, bool is_last) {
  const size_t end = bytes.find('\n');
  if (end != std::string_view::npos) return end + 1;
  return is_last ? bytes.size() : 0;
}

}  // namespace

bool starts_json(std::string_view head) {
  head = without_mark(head);
  if (head.starts_with('[')) head = trim(head.substr(1));
  if (!head.starts_with('{')) return false;
  head = trim(head.substr(1));
  return head.starts_with('"') || head.starts_with('}');
}

Framing json_lines_framing() { return {measure_line, decode_line, /*has_lines=*/true}; }

}  // namespace fitmill
