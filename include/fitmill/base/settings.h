#pragma once
#include <map>
#include <optional>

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
  using Field =
      std::variant<bool*, int64_t*, double*, std::optional<double>*, std::string*,
                   std::vector<int64_t>*, std::vector<double>*, std::vector<std::string>*>;

  Setting(std::string key, Field field, std::string help);

  /// Bounds a number, or each number of a list. Numbers are at least 0 unless this says otherwise.
  Setting& between(double lowest, double highest);
  Setting& one_of(std::vector<std::string> choices);

  /// A list is written `a,b` or `[a,b]`, and an absent number `auto`.
  void assign(std::string_view text) const;
  void assign_list(std::span<const std::string> items) const;

  /// Throws unless the field holds an accepted value.
  void check() const;

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] nlohmann::json value() const;
  [[nodiscard]] std::string help() const;

 private:
  void check_value(double number) const;
  void check_value(const std::string& text) const;
  template <class T>
  void read_value(std::string_view text, T& out) const;

  std::string key_;
  Field field_;
  std::string help_;
  double lowest_ = 0;
  double highest_ = std::numeric_limits<double>::infinity();
  std::vector<std::string> choices_;
};

/// The text of a config file. Throws if it is too long to be one.
std::string read_config(const std::filesystem::path& path);

/// A custom model's own settings, as text, by name.
using Params = std::map<std::string, std::string>;

/// Binds `section.name` keys to fields, which must outlive it. Config files, `--set`, the stored
/// record of a run and the reference page all come from these bindings.
class Settings {
 public:
  template <class T>
  Setting& add(std::string key, T& field, std::string help) {
    return settings_.emplace_back(std::move(key), &field, std::move(help));
  }

  /// Makes every key `params.NAME` stand for an entry of `params`.
  void add_params(Params& params) { params_ = &params; }

  /// Throws, suggesting the nearest key, if there is none such.
  [[nodiscard]] Setting at(std::string_view key) const;

  /// Applies `KEY=VALUE`.
  void assign(std::string_view assignment) const;

  /// Applies a YAML or JSON file, whose keys may be nested or dotted.
  void load(const std::filesystem::path& path) const { load(path, read_config(path)); }
  void load(const std::filesystem::path& path, const std::string& text) const;

  /// Applies what `to_json` gave, passing over keys that are not bound here.
  void restore(const nlohmann::json& values) const;

  void check() const;

  [[nodiscard]] nlohmann::json to_json() const;

  /// A Markdown table for each section, with the fields' present values as the defaults.
  [[nodiscard]] std::string reference() const;

 private:
  std::deque<Setting> settings_;
  Params* params_ = nullptr;
};

/// The value for item `index` of a list setting that has one for all items or one for each.
template <class T>
T one_or_each(const std::vector<T>& values, size_t index, const T& otherwise = {}) {
  return values.empty() ? otherwise : values[values.size() == 1 ? 0 : index];
}

/// Throws unless a list setting of `size` values suits `one_or_each` over `count` `things`.
void check_one_or_each(std::string_view key, size_t size, size_t count, std::string_view things);

}  // namespace fitmill
