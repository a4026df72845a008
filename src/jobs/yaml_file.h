#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace fitmill::jobs {

/// The map in a YAML or JSON file, with its values typed as a spec's are. `example` shows what is
/// expected.
nlohmann::json read_yaml_file(const std::string& path, std::string_view example);

}  // namespace fitmill::jobs
