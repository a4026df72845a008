#pragma once

#include <string>
#include <vector>

#include "fitmill/jobs/spec.h"

// How SageMaker's training toolkit spells values, which is mostly how Python prints them.
namespace fitmill::jobs {

/// `True`, `1e-05`, `[1, 'a']`, or `a=1,b=2` for an object.
std::string as_argument(const nlohmann::json& value);

/// Text as it is, null as nothing, and the rest as compact JSON in ASCII.
std::string as_variable(const nlohmann::json& value);

/// What `text` spells in JSON, unless that is a string or would lose digits. Else the text itself.
nlohmann::json value_of_text(const std::string& text);

/// The same for a scalar without quotes, which has the type that YAML 1.2 gives it.
nlohmann::json value_of_yaml_text(const std::string& text);

/// A job's hyperparameters in each form that a script may read them in.
struct Hyperparameters {
  /// `model_dir` is one more, unless it is empty or the spec has one of that name.
  Hyperparameters(const JobSpec& spec, const std::string& model_dir);

  std::vector<std::string> arguments;
  /// For SM_HP_*, by name.
  std::map<std::string, std::string> variables;
  /// For SM_HPS.
  nlohmann::json values = nlohmann::json::object();
  /// Those named `sagemaker_*`, which are in none of the above.
  nlohmann::json reserved = nlohmann::json::object();
  /// For hyperparameters.json, where each value is JSON in a string.
  nlohmann::json encoded = nlohmann::json::object();
};

}  // namespace fitmill::jobs
