#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <limits>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace fitmill {

/// One field of an options struct, with its key, its help and the values that it accepts.
class Setting {
 public:
  using Field = std::variant<bool*, int64_t*, double*, std::string*, std::vector<int64_t>*,
                             std::vector<std::string>*>;

  Setting(std::string key, Field field, std::string help);

  /// Bounds a number, or each number of a list. Numbers are at least 0 unless this says otherwise.
  Setting& between(double lowest, double highest);
  Setting& one_of(std::vector<std::string> choices);

  /// A list is written `a,b` or `[a,b]`.
  void assign(std::string_view text) const;
  void assign_list(std::span<const std::string> items) const;

  /// Throws unless the field holds an accepted value.
  void check() const;

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] nlohmann::json value() const;
  [[nodiscard]] std::string help() const;

 private:
  void check_bounds(double number) const;

  std::string key_;
  Field field_;
  std::string help_;
  double lowest_ = 0;
  double highest_ = std::numeric_limits<double>::infinity();
  std::vector<std::string> choices_;
};

/// Binds `section.name` keys to fields, which must outlive it. Config files, `--set`, the stored
/// record of a run and the reference page all come from these bindings.
class Settings {
 public:
  template <class T>
  Setting& add(std::string key, T& field, std::string help) {
    return settings_.emplace_back(std::move(key), &field, std::move(help));
  }

  /// Throws, suggesting the nearest key, if there is none such.
  [[nodiscard]] const Setting& at(std::string_view key) const;

  /// Applies `KEY=VALUE`.
  void assign(std::string_view assignment) const;

  /// Applies a YAML or JSON file, whose keys may be nested or dotted.
  void load(const std::filesystem::path& path) const;

  /// Applies what `to_json` gave.
  void restore(const nlohmann::json& values) const;

  void check() const;

  [[nodiscard]] nlohmann::json to_json() const;

  /// A Markdown table for each section, with the fields' present values as the defaults.
  [[nodiscard]] std::string reference() const;

 private:
  std::deque<Setting> settings_;
};

}  // namespace fitmill
