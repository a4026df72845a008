#include "jobs/yaml_file.h"

#include "base/yaml.h"
#include "jobs/hyperparameters.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

// `budget` bounds what aliases may make of a small file.
json json_of(const YAML::Node& node, size_t depth, size_t& budget) {
  if (depth > 32 || budget-- == 0) throw Error("this is too large, or nested too deep");
  if (node.IsNull()) return nullptr;
  if (node.IsScalar())
    return node.Tag() == "!" ? json(node.Scalar()) : value_of_yaml_text(node.Scalar());
  json value = node.IsMap() ? json::object() : json::array();
  for (const auto& item : node) {
    node.IsMap() ? (void)(value[item.first.Scalar()] = json_of(item.second, depth + 1, budget))
                 : value.push_back(json_of(item, depth + 1, budget));
  }
  return value;
}

}  // namespace

json read_yaml_file(const std::string& path, std::string_view example) {
  const YAML::Node document = load_document(path, read_config(path), example);
  size_t budget = 100'000;
  return document.IsNull() ? json::object() : json_of(document, 0, budget);
}

}  // namespace fitmill::jobs
