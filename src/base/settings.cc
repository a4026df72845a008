#include "fitmill/base/settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <type_traits>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

constexpr std::string_view kParamPrefix = "params.";

template <class T>
constexpr bool kIsList = false;
template <class T>
constexpr bool kIsList<std::vector<T>> = true;

void read(const std::string& key, std::string_view text, std::string& out) {
  if (!is_utf8(text)) throw Error("{}: {} is not UTF-8 text", key, quote(text));
  out = text;
}

void read(const std::string& key, std::string_view text, bool& out) {
  const std::string word = lowercase(trim(text));
  out = word == "true" || word == "yes" || word == "on" || word == "1";
  if (!out && word != "false" && word != "no" && word != "off" && word != "0") {
    throw Error("{}: expected true or false, got {}", key, quote(text));
  }
}

void read(const std::string& key, std::string_view text, double& out) {
  const auto number = parse<double>(trim(text));
  if (!number) throw Error("{}: expected a number, got {}", key, quote(text));
  out = *number;
}

void read(const std::string& key, std::string_view text, std::optional<double>& out) {
  out.reset();
  if (!equal_ignoring_case(trim(text), "auto")) read(key, text, out.emplace());
}

void read(const std::string& key, std::string_view text, int64_t& out) {
  const auto exact = parse<int64_t>(trim(text));
  const double number = parse<double>(trim(text)).value_or(NAN);  // Such as 1e6.
  if (!exact && (number != std::floor(number) || std::abs(number) >= 0x1p53)) {
    throw Error("{}: expected a whole number, got {}", key, quote(text));
  }
  out = exact ? *exact : static_cast<int64_t>(number);
}

}  // namespace

Setting::Setting(std::string key, Field field, std::string help)
    : key_(std::move(key)), field_(field), help_(std::move(help)) {}

Setting& Setting::between(double lowest, double highest) {
  lowest_ = lowest;
  highest_ = highest;
  return *this;
}

Setting& Setting::one_of(std::vector<std::string> choices) {
  choices_ = std::move(choices);
  return *this;
}

template <class T>
void Setting::read_value(std::string_view text, T& out) const {
  read(key_, text, out);
  // Choices are lower case, and `Adam` can only mean `adam`.
  if constexpr (std::is_same_v<T, std::string>) {
    if (std::ranges::contains(choices_, lowercase(text))) out = lowercase(text);
  }
}

void Setting::assign(std::string_view text) const {
  std::visit(
      [&]<class T>(T* field) {
        if constexpr (kIsList<T>) {
          const bool bracketed = text.starts_with('[') && text.ends_with(']');
          assign_list(split(trim(bracketed ? text.substr(1, text.size() - 2) : text), ','));
        } else {
          read_value(text, *field);
          check();
        }
      },
      field_);
}

void Setting::assign_list(std::span<const std::string> items) const {
  std::visit(
      [&]<class T>(T* field) {
        if constexpr (kIsList<T>) {
          field->resize(items.size());
          for (size_t i = 0; i < items.size(); ++i) read_value(items[i], (*field)[i]);
        } else {
          throw Error("{}: expected one value, got a list", key_);
        }
      },
      field_);
  check();
}

void Setting::check_value(double number) const {
  if (std::isfinite(number) && number >= lowest_ && number <= highest_) return;
  if (std::isinf(highest_)) throw Error("{}: expected {} or more, got {}", key_, lowest_, number);
  throw Error("{}: expected {} to {}, got {}", key_, lowest_, highest_, number);
}

void Setting::check_value(const std::string& text) const {
  if (!choices_.empty() && !std::ranges::contains(choices_, text))
    throw Error("{}: expected one of {}, got {}", key_, fmt::join(choices_, ", "), quote(text));
}

void Setting::check() const {
  std::visit(
      [&]<class T>(T* field) {
        if constexpr (kIsList<T>) {
          for (const auto& item : *field) check_value(item);
        } else if constexpr (std::is_same_v<T, std::optional<double>>) {
          if (*field) check_value(**field);
        } else if constexpr (!std::is_same_v<T, bool>) {
          check_value(*field);
        }
      },
      field_);
}

nlohmann::json Setting::value() const {
  return std::visit(
      []<class T>(const T* field) {
        if constexpr (std::is_same_v<T, std::optional<double>>) {
          return *field ? nlohmann::json(**field) : nlohmann::json("auto");
        } else {
          return nlohmann::json(*field);
        }
      },
      field_);
}

std::string Setting::help() const {
  if (choices_.empty()) return help_;
  return fmt::format("{} One of `{}`.", help_, fmt::join(choices_, "`, `"));
}

Setting Settings::at(std::string_view key) const {
  if (params_ != nullptr && key.starts_with(kParamPrefix))
    return {std::string(key), &(*params_)[std::string(key.substr(kParamPrefix.size()))], ""};
  const auto found = std::ranges::find(settings_, key, &Setting::key);
  if (found != settings_.end()) return *found;

  std::vector<std::string> keys;
  std::optional<std::string> suggestion;
  const std::string_view name = key.substr(key.rfind('.') + 1);
  for (const Setting& setting : settings_) {
    keys.push_back(setting.key());
    if (setting.key().ends_with(fmt::format(".{}", name))) suggestion = setting.key();
  }
  if (!suggestion) suggestion = nearest(key, keys);
  Error error("unknown setting {}", quote(key));
  if (suggestion) throw std::move(error).with_hint("did you mean {}?", *suggestion);
  throw std::move(error).with_hint("`fitmill settings` lists them all");
}

void Settings::assign(std::string_view assignment) const {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    throw Error("expected KEY=VALUE, got {}", quote(assignment));
  at(trim(assignment.substr(0, equals))).assign(assignment.substr(equals + 1));
}

void Settings::restore(const nlohmann::json& values) const {
  const auto text_of = [](const nlohmann::json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  for (const auto& [key, value] : values.items()) {
    const bool is_param = params_ != nullptr && key.starts_with(kParamPrefix);
    if (!is_param && !std::ranges::contains(settings_, key, &Setting::key)) continue;
    if (value.is_array()) {
      std::vector<std::string> items;
      for (const auto& item : value) items.push_back(text_of(item));
      at(key).assign_list(items);
    } else {
      at(key).assign(text_of(value));
    }
  }
}

void Settings::check() const {
  for (const Setting& setting : settings_) setting.check();
}

nlohmann::json Settings::to_json() const {
  auto values = nlohmann::json::object();
  for (const Setting& setting : settings_) values[setting.key()] = setting.value();
  if (params_ != nullptr) {
    for (const auto& [name, value] : *params_) values[std::string(kParamPrefix) + name] = value;
  }
  return values;
}

std::string Settings::reference() const {
  std::string page;
  std::string section;
  for (const Setting& setting : settings_) {
    if (const auto name = setting.key().substr(0, setting.key().find('.')); name != section) {
      section = name;
      page += fmt::format("\n## {}\n\n| Key | Default | Meaning |\n|---|---|---|\n", section);
    }
    std::string value = setting.value().dump();
    // Even within backquotes, a bar would end the cell.
    if (const size_t bar = value.find('|'); bar != std::string::npos) value.insert(bar, "\\");
    page += fmt::format("| `{}` | `{}` | {} |\n", setting.key(), value, setting.help());
  }
  return page;
}

void check_one_or_each(std::string_view key, size_t size, size_t count, std::string_view things) {
  if (size > 1 && size != count)
    throw Error("{}: expected one value, or one for each of the {} {}, got {}", key, count, things,
                size);
}

}  // namespace fitmill
