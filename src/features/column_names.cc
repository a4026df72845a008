#include "fitmill/features/column_names.h"

#include <fmt/format.h>

#include "fitmill/base/text.h"

namespace fitmill {

NameIndex::NameIndex(std::span<const std::string> names) {
  for (size_t i = 0; i < names.size(); ++i) {
    exact_.emplace(names[i], i);
    const auto [entry, is_new] = folded_.emplace(lowercase(names[i]), i);
    if (!is_new) entry->second.reset();
  }
}

std::optional<size_t> NameIndex::find(std::string_view name) const {
  if (const auto exact = exact_.find(std::string(name)); exact != exact_.end())
    return exact->second;
  const auto folded = folded_.find(lowercase(name));
  return folded == folded_.end() ? std::nullopt : folded->second;
}

std::string suggest_column(std::string_view name, std::span<const std::string> names) {
  if (names.empty()) return "these rows have no named columns";
  const auto close = name.size() > 3 ? nearest(name, names) : std::nullopt;
  return close ? fmt::format("did you mean {}?", quote(*close))
               : fmt::format("the columns are {}", quote_some(names));
}

}  // namespace fitmill
