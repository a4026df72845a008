#include "data/records/spelling.h"

#include <simdjson.h>

#include <algorithm>

#include "fitmill/features/lists.h"

namespace fitmill {

void append_bytes(std::string_view bytes, std::string& out) {
  const auto is_control = [](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
  };
  if (is_plain_text(bytes) ||
      (std::ranges::none_of(bytes, is_control) && simdjson::validate_utf8(bytes))) {
    out += bytes;
    return;
  }
  constexpr std::string_view kDigits = "0123456789abcdef";
  out += "0x";
  for (const unsigned char c : bytes) out += {kDigits[c >> 4], kDigits[c & 15]};
}

void ListSpeller::finish_item(size_t start, bool is_text) {
  if (out_.size() == start) {
    out_ += "null";
  } else if (is_text) {
    thread_local std::string text;
    text.assign(out_, start);
    out_.resize(start);
    append_quoted(text, out_);
  }
}

}  // namespace fitmill
