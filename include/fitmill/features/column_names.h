#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

namespace fitmill {

/// Finds columns by name. Letter case counts only between names that differ in nothing else.
class NameIndex {
 public:
  explicit NameIndex(std::span<const std::string> names);

  [[nodiscard]] std::optional<size_t> find(std::string_view name) const;

 private:
  std::unordered_map<std::string, size_t> exact_;
  /// Holds nothing where two names share a lower-case form.
  std::unordered_map<std::string, std::optional<size_t>> folded_;
};

/// A hint for someone who asked for column `name`, which is not among `names`.
std::string suggest_column(std::string_view name, std::span<const std::string> names);

}  // namespace fitmill
