#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "fitmill/base/error.h"

namespace fitmill {

/// Parses JSON from a file. Its nesting is limited, because copying a value recurses.
inline nlohmann::json parse_json(std::string_view text) {
  static constexpr int kDeepest = 32;
  return nlohmann::json::parse(text, [](int depth, auto /*event*/, auto& /*value*/) {
    if (depth > kDeepest) throw Error("its JSON is nested over {} deep", kDeepest);
    return true;
  });
}

}  // namespace fitmill
