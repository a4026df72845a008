#include "jobs/hyperparameters.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "fitmill/base/json.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

// How a language writes what differs between Python's repr and JSON.
struct Notation {
  const char* null;
  const char* yes;
  const char* no;
  const char* comma;
  const char* colon;
  std::string (*text)(const std::string&);
};

std::string python_text(const std::string& text) {
  const bool has_single = text.contains('\'');
  const char mark = has_single && !text.contains('"') ? '"' : '\'';
  std::string escaped;
  for (const char c : text) {
    if (c == mark || c == '\\') escaped += '\\';
    escaped += c;
  }
  return mark + printable(escaped) + mark;
}

std::string ascii_json(const std::string& text) { return json(text).dump(-1, ' ', true); }

constexpr Notation kPython{"None", "True", "False", ", ", ": ", python_text};
constexpr Notation kJson{"null", "true", "false", ",", ":", ascii_json};

std::string spell(const json& value, const Notation& notation) {
  if (value.is_null()) return notation.null;
  if (value.is_boolean()) return value.get<bool>() ? notation.yes : notation.no;
  if (value.is_string()) return notation.text(value);
  if (value.is_number_integer()) return value.dump();
  if (value.is_number()) {
    const std::string digits = fmt::format("{}", value.get<double>());
    return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  }
  std::vector<std::string> items;
  for (const auto& [key, item] : value.items())
    items.push_back((value.is_object() ? notation.text(key) + notation.colon : "") +
                    spell(item, notation));
  const std::string joined = fmt::to_string(fmt::join(items, notation.comma));
  return value.is_object() ? "{" + joined + "}" : "[" + joined + "]";
}

std::string python_str(const json& value) {
  return value.is_string() ? value.get<std::string>() : spell(value, kPython);
}

bool is_one_character(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }) == 1;
}

}  // namespace

std::string as_argument(const json& value) {
  if (value.is_null()) return "";
  if (!value.is_object()) return python_str(value);
  std::vector<std::string> items;
  for (const auto& [key, item] : value.items()) items.push_back(key + "=" + python_str(item));
  return fmt::to_string(fmt::join(items, ","));
}

std::string as_variable(const json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : spell(value, kJson);
}

json value_of_text(const std::string& text) try {
  json value = parse_json(text);
  const bool is_huge = value.is_number_float() && text.find_first_of(".eE") == std::string::npos;
  return value.is_string() || is_huge ? json(text) : value;
} catch (const std::exception&) {
  return text;
}

json value_of_yaml_text(const std::string& text) {
  if (text == "True" || text == "TRUE") return true;
  if (text == "False" || text == "FALSE") return false;
  static const RE2 kLooseNumber(R"([-+]?(\.\d+|\d+\.\d*)([eE][-+]?\d+)?)");
  if (const auto number = parse<double>(text); number && RE2::FullMatch(text, kLooseNumber))
    return *number;
  return value_of_text(text);
}

Hyperparameters::Hyperparameters(const JobSpec& spec, const std::string& model_dir) {
  json all = spec.hyperparameters;
  if (!model_dir.empty()) all.emplace("model_dir", model_dir);
  for (const auto& [name, given] : all.items()) {
    const bool is_verbatim = given.is_string() && spec.verbatim.contains(name);
    const json value = is_verbatim ? value_of_text(given) : given;
    encoded[name] = is_verbatim ? given : json(spell(value, kJson));
    if (name.starts_with("sagemaker_")) {
      reserved[name] = value;
      continue;
    }
    values[name] = value;
    variables[name] = as_variable(given);
    arguments.push_back((is_one_character(name) ? "-" : "--") + name);
    arguments.push_back(as_argument(given));
  }
}

}  // namespace fitmill::jobs
