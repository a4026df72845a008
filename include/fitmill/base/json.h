#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"

namespace fitmill {

/// Parses JSON from a file. Its nesting is limited, because copying a value recurses.
inline nlohmann::json parse_json(std::string_view text) {
  static constexpr int kDeepest = 32;
  return nlohmann::json::parse(text, [](int depth, auto /*event*/, auto& /*value*/) {
    if (depth > kDeepest) throw Error("its JSON is nested over {} deep", kDeepest);
    return true;
  });
}

/// As JSON, with a replacement character for bytes that are not UTF-8.
inline std::string json_text(const nlohmann::json& value, int indent = -1) {
  return value.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Throws unless `value` is a count, where the library would cast any number to one.
inline uint64_t count_in(const nlohmann::json& value) {
  if (!value.is_number_integer() || (!value.is_number_unsigned() && value < 0))
    throw Error("expected a count, got {}", quote(value.dump()));
  return value.get<uint64_t>();
}

}  // namespace fitmill
