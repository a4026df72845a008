#include <algorithm>

#include "base/yaml.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/spec.h"
#include "jobs/hyperparameters.h"
#include "jobs/limits.h"
#include "jobs/paths.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;
using Visitor = std::function<void(const std::string& key, const YAML::Node& value)>;

// Keys that belong to the engine here, and did to SageMaker's framework mode.
constexpr std::array kEngineKeys{
    "training_steps", "evaluation_steps", "checkpoint_path", "train", "model", "data", "optimizer"};

class SpecReader {
 public:
  explicit SpecReader(std::string path) : path_(std::move(path)) {}

  JobSpec read() && {
    const YAML::Node document = load_document(path_, read_config(path_), "entry: train.py");
    for_each(document, [&](const std::string& key, const YAML::Node& value) {
      if (!value.IsNull()) read_field(key, value);
    });
    return std::move(spec_);
  }

 private:
  // Places an error at the line of the innermost key.
  void for_each(const YAML::Node& map, const Visitor& visit) {
    if (!map.IsMap() && !map.IsNull()) throw Error("expected `name: value` pairs");
    std::set<std::string> seen;
    for (const auto& entry : map) {
      try {
        const std::string key = text_of(entry.first);
        if (key == "<<") throw Error("merge keys are not read").with_hint("write the values out");
        if (!seen.insert(key).second) throw Error("{} is set twice", quote(key));
        visit(key, entry.second);
      } catch (const Error& error) {
        if (std::exchange(is_placed_, true)) throw;
        throw error.at(place(path_, entry.first.Mark()));
      }
    }
  }

  std::string text_of(const YAML::Node& node) {
    if (!node.IsScalar()) throw Error("expected a plain value").with_hint("put it in quotes");
    if (!is_utf8(node.Scalar()))
      throw Error("{} is not UTF-8 text", quote(node.Scalar())).with_hint("save the file as UTF-8");
    spend(node.Scalar().size());
    return node.Scalar();
  }

  // Aliases can make a small file stand for any amount.
  void spend(size_t bytes) {
    constexpr size_t kMostBytes = size_t{4} << 20;
    bytes_ += bytes + 8;
    if (bytes_ > kMostBytes) throw Error("the values are too long");
  }

  json typed(const YAML::Node& node, size_t depth = 0) {
    if (depth > kDeepestHyperparameter)
      throw Error("the value is nested over {} deep", kDeepestHyperparameter);
    spend(0);
    if (node.IsNull()) return nullptr;
    if (node.IsScalar())
      return node.Tag() == "!" || node.Tag().ends_with(":str") ? json(text_of(node))
                                                               : value_of_yaml_text(text_of(node));
    json value = node.IsMap() ? json::object() : json::array();
    if (node.IsMap()) {
      for_each(node,
               [&](const auto& key, const auto& item) { value[key] = typed(item, depth + 1); });
    } else {
      for (const YAML::Node& item : node) value.push_back(typed(item, depth + 1));
    }
    return value;
  }

  std::vector<std::string> texts_of(const YAML::Node& list) {
    if (!list.IsSequence()) throw Error("expected a list, such as [a, b]");
    std::vector<std::string> texts;
    for (const YAML::Node& item : list) texts.push_back(text_of(item));
    return texts;
  }

  void read_texts(const YAML::Node& map, std::map<std::string, std::string>& texts) {
    for_each(map, [&](const auto& name, const auto& value) { texts[name] = text_of(value); });
  }

  void read_channel(const YAML::Node& node, Channel& channel) {
    if (!node.IsMap()) {
      channel.uri = text_of(node);
      return;
    }
    Settings fields;
    fields.add("uri", channel.uri, "");
    fields.add("sharded", channel.sharded, "");
    fields.add("content_type", channel.content_type, "");
    for_each(node, [&](const auto& key, const auto& value) {
      if (!fields.to_json().contains(key))
        throw Error("an input has a uri, sharded and a content_type, but no {}", quote(key));
      assign_node(fields.at(key), value);
    });
  }

  // The engine reads these as it reads a config file, so they stay text.
  void read_settings(const YAML::Node& map, const std::string& section) {
    for_each(map, [&](const std::string& key, const YAML::Node& value) {
      if (value.IsMap() && section.empty()) return read_settings(value, key + ".");
      spec_.settings[section + key] =
          value.IsSequence() ? json(texts_of(value)) : json(text_of(value));
    });
  }

  void read_field(const std::string& key, const YAML::Node& value) {
    if (key == "inputs" && value.IsScalar()) {
      read_channel(value, spec_.inputs[kDefaultChannel]);
    } else if (key == "inputs") {
      for_each(value,
               [&](const auto& name, const auto& node) { read_channel(node, spec_.inputs[name]); });
    } else if (key == "hyperparameters") {
      for_each(value, [&](const auto& name, const auto& node) {
        spec_.hyperparameters[name] = typed(node);
      });
    } else if (key == "verbatim") {
      for (const std::string& name : texts_of(value)) spec_.verbatim.insert(name);
    } else if (key == "arguments") {
      spec_.arguments = texts_of(value);
    } else if (key == "env" || key == "metrics") {
      read_texts(value, key == "env" ? spec_.env : spec_.metrics);
    } else if (key == "settings") {
      read_settings(value, "");
    } else {
      check_known(key);
      assign_node(spec_.fields().at(key), value);
    }
  }

  static void check_known(const std::string& key) {
    const json blank = JobSpec();
    if (blank.contains(key)) return;
    if (std::ranges::contains(kEngineKeys, key)) {
      throw Error("{} is for the engine, and not a key of a job", quote(key))
          .with_hint(
              "a script takes `hyperparameters` and a `checkpoint_dir`; the engine takes "
              "`settings`, and no entry");
    }
    std::vector<std::string> keys;
    for (const auto& item : blank.items()) keys.push_back(item.key());
    static const std::map<std::string, std::string> kSageMakers{{"entry_point", "entry"},
                                                                {"instance_count", "instances"},
                                                                {"max_run", "time_limit"},
                                                                {"output_path", "output"},
                                                                {"environment", "env"},
                                                                {"image_uri", "image"},
                                                                {"metric_definitions", "metrics"},
                                                                {"job_name", "name"}};
    const auto close = kSageMakers.contains(key) ? kSageMakers.at(key) : nearest(key, keys);
    throw Error("unknown key {}", quote(key))
        .with_hint("{}",
                   close ? fmt::format("did you mean {}?", *close) : "docs/jobs.md lists them");
  }

  std::string path_;
  JobSpec spec_;
  size_t bytes_ = 0;
  bool is_placed_ = false;
};

}  // namespace

JobSpec JobSpec::load(const std::filesystem::path& path) {
  JobSpec spec = SpecReader(path).read();
  anchor_paths(spec, std::filesystem::absolute(path).parent_path());
  return spec;
}

}  // namespace fitmill::jobs
