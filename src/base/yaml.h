#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

#include "fitmill/base/error.h"
#include "fitmill/base/settings.h"

namespace fitmill {

Location place(const std::string& path, const YAML::Mark& mark);

/// The one document of a YAML or JSON file: a map, or null. `example` shows what is expected.
YAML::Node load_document(const std::string& path, const std::string& contents,
                         std::string_view example);

/// Gives a setting a plain value or a list of them.
void assign_node(const Setting& setting, const YAML::Node& value);

}  // namespace fitmill
