#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/yaml.h"
#include "fitmill/base/error.h"
#include "fitmill/base/file.h"
#include "fitmill/base/settings.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

constexpr uint64_t kLargestConfig = uint64_t{4} << 20;

// Notes where the latest document started, and ignores the rest.
struct DocumentStart final : YAML::EventHandler {
  YAML::Mark mark;

  void OnDocumentStart(const YAML::Mark& start) override { mark = start; }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {}
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {}
  void OnMapEnd() override {}
};

// JSON escapes an emoji as a pair of surrogates, which yaml-cpp refuses.
std::string with_pairs_unescaped(std::string text) {
  constexpr size_t kPairSize = std::string_view(R"(\ud83d\ude00)").size();
  if (!nlohmann::json::accept(text)) return text;
  std::string unescaped;
  for (size_t at = 0; at < text.size();) {
    size_t size = text[at] == '\\' ? 2 : 1;
    if (size == 2 && lowercase(text.substr(at + 1, 2)) == "ud" && text[at + 3] > '7') {
      size = kPairSize;
      unescaped += nlohmann::json::parse('"' + text.substr(at, size) + '"').get<std::string>();
    } else {
      unescaped.append(text, at, size);
    }
    at += size;
  }
  return unescaped;
}

}  // namespace

Location place(const std::string& path, const YAML::Mark& mark) {
  return {path, static_cast<uint64_t>(mark.line + 1)};
}

// YAML::Load ignores whatever follows the first document, and YAML::LoadAll never returns if that
// is a stray comma.
YAML::Node load_document(const std::string& path, const std::string& contents,
                         std::string_view example) try {
  std::istringstream text(with_pairs_unescaped(contents));
  YAML::Parser parser(text);
  if (DocumentStart start; parser.HandleNextDocument(start) && parser.HandleNextDocument(start)) {
    throw Error(place(path, start.mark), "expected the end of the file, after one set of settings");
  }
  const YAML::Node document = YAML::Load(text.str());
  if (!document.IsMap() && !document.IsNull()) {
    throw Error(place(path, document.Mark()), "expected settings, such as `{}`", example);
  }
  return document;
} catch (const YAML::Exception& error) {
  throw Error(place(path, error.mark), "not valid YAML or JSON: {}", printable(error.msg));
}

void assign_node(const Setting& setting, const YAML::Node& value) {
  if (value.IsScalar()) return setting.assign(value.Scalar());
  if (!value.IsSequence()) throw Error("{}: expected a value or a list of values", setting.key());
  std::vector<std::string> items;
  size_t bytes = 0;
  for (const YAML::Node& item : value) {
    if (!item.IsScalar()) {
      throw Error("{}: expected a list of plain values", setting.key())
          .with_hint("put quotes round words that YAML reserves, such as \"null\"");
    }
    bytes += items.emplace_back(item.Scalar()).size();
    // Aliases can repeat a long value.
    if (bytes > kLargestConfig) throw Error("{}: the list is too long", setting.key());
  }
  setting.assign_list(items);
}

std::string read_config(const std::filesystem::path& path) {
  return File(path).read_all(kLargestConfig);
}

void Settings::load(const std::filesystem::path& path, const std::string& text) const {
  std::set<std::string> seen;
  const auto apply = [&](const std::string& key, const YAML::Node& name, const YAML::Node& value) {
    try {
      assign_node(at(key), value);
      if (!seen.insert(key).second) throw Error("{} is set twice", key);
    } catch (const Error& error) {
      throw error.at(place(path, name.Mark()));
    }
  };

  const YAML::Node document = load_document(path, text, "train: {epochs: 2}");
  for (const auto& entry : document) {
    const std::string& key = entry.first.Scalar();
    const bool is_empty_section =
        entry.second.IsNull() && std::ranges::any_of(settings_, [&](const Setting& setting) {
          return setting.key().starts_with(key + ".");
        });
    if (entry.second.IsMap()) {
      for (const auto& inner : entry.second) {
        apply(key + "." + inner.first.Scalar(), inner.first, inner.second);
      }
    } else if (!is_empty_section) {
      apply(key, entry.first, entry.second);
    }
  }
}

}  // namespace fitmill
