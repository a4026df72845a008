#include "data/partitions.h"

#include <filesystem>
#include <ranges>

#include "fitmill/base/text.h"

namespace fitmill {
namespace {

std::string unescape(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t code = 0;
    const bool is_escape =
        text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 2] + 1, code, 16).ptr == &text[i + 2] + 1;
    plain += is_escape ? static_cast<char>(code) : text[i];
    i += is_escape ? 2 : 0;
  }
  return plain == "__HIVE_DEFAULT_PARTITION__" ? "" : plain;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> partitions_of(const std::string& path) {
  std::vector<std::pair<std::string, std::string>> partitions;
  if (!path.contains('=')) return partitions;
  for (const std::string folder : std::filesystem::path(path).parent_path()) {
    if (const size_t equals = folder.find('='); equals != std::string::npos)
      partitions.emplace_back(unescape(folder.substr(0, equals)),
                              unescape(folder.substr(equals + 1)));
  }
  return partitions;
}

std::optional<std::string> partition_value(const std::string& path, std::string_view name) {
  const auto partitions = partitions_of(path);
  for (const auto& [own, value] : std::views::reverse(partitions)) {
    if (equal_ignoring_case(own, name)) return value;
  }
  return std::nullopt;
}

}  // namespace fitmill
