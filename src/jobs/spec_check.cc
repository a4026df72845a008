#include "jobs/spec_check.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "fitmill/base/error.h"
#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/backend.h"
#include "jobs/hyperparameters.h"
#include "jobs/limits.h"
#include "jobs/metric_finder.h"
#include "jobs/mpi_options.h"

namespace fitmill::jobs {
namespace {

// Everything in a spec ends up in JSON, an argument or a variable. The text itself stays out of
// these messages, as it may be a secret.
void check_text(const std::string& key, const std::string& text) {
  if (text.contains('\0')) throw Error("{}: text cannot hold a NUL", key);
  if (!is_utf8(text)) throw Error("{}: this is not UTF-8 text", key);
  if (text.size() + key.size() > kLongestArgument)
    throw Error("{}: this is over 128 KiB long", key).with_hint("pass it in a file, as an input");
}

void check_texts(const std::string& key, const nlohmann::json& value, size_t depth = 0) {
  if (depth > kDeepestHyperparameter + 1)
    throw Error("{}: the value is nested over {} deep", key, kDeepestHyperparameter);
  if (value.is_string()) check_text(key, value);
  if (value.is_number_float() && !std::isfinite(value.get<double>()))
    throw Error("{}: expected a finite number", key).with_hint("pass it as text");
  if (!value.is_structured()) return;
  for (const auto& [name, item] : value.items()) {
    check_text(key, name);
    check_texts(depth == 0 && value.is_object() ? key + " " + quote(name) : key, item, depth + 1);
  }
}

void check_variable_name(const char* kind, const std::string& name) {
  if (name.empty() || name.contains('='))
    throw Error("{} cannot be the name of {}", quote(name), kind);
}

void check_channels(const JobSpec& spec) {
  if (spec.inputs.size() > kMostChannels) throw Error("there are over {} inputs", kMostChannels);
  std::set<std::string> seen;
  for (const auto& [name, channel] : spec.inputs) {
    static const RE2 kName(R"([A-Za-z0-9_-][A-Za-z0-9._-]{0,63})");
    if (!RE2::FullMatch(name, kName)) {
      throw Error("{} cannot be the name of an input", quote(name))
          .with_hint("use up to 64 letters, digits, dots, hyphens and underscores");
    }
    if (!seen.insert(lowercase(name)).second)
      throw Error("the input {} differs from another only in case", quote(name));
    if (channel.uri.empty()) throw Error("the input {} has no path", quote(name));
  }
}

void check_hyperparameters(const JobSpec& spec) {
  for (const auto& item : spec.hyperparameters.items()) {
    check_variable_name("a hyperparameter", item.key());
    if (item.key().starts_with('-'))
      throw Error("the hyperparameter {} starts with a dash", quote(item.key()))
          .with_hint("leave the dashes out: they are added for the script");
  }
  // SM_USER_ARGS is the longer where text has many quotes.
  const Hyperparameters forms(spec, "");
  if (std::max(as_variable(forms.values).size() + as_variable(forms.reserved).size(),
               as_variable(forms.arguments).size()) > kLargestHyperparameters) {
    throw Error("the hyperparameters are over {} bytes in all",
                with_commas(kLargestHyperparameters))
        .with_hint("pass long values in a file, as an input");
  }
}

// Those of `keys` that the spec sets, in words.
std::string those_set(const JobSpec& spec, const std::vector<const char*>& keys) {
  const nlohmann::json given = spec;
  const nlohmann::json blank = JobSpec();
  std::vector<std::string> names;
  for (const char* const key : keys) {
    if (given[key] != blank[key] && given[key] != "local")
      std::ranges::replace(names.emplace_back(key), '_', ' ');
  }
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

void check_name(const std::string& name, const char* owner) {
  static const RE2 kName("[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?");
  if (name.size() > kLongestName || !RE2::FullMatch(name, kName)) {
    throw Error("{} cannot be the name of {}", quote(name), owner)
        .with_hint("use up to {} letters, digits and inner hyphens", kLongestName);
  }
}

void check_values(JobSpec& spec) {
  spec.fields().check();
  if (!spec.hyperparameters.is_object() || !spec.settings.is_object())
    throw Error("hyperparameters and settings must be JSON objects");
  const nlohmann::json fields = spec;
  for (const auto& [key, value] : fields.items()) check_texts(key, value);

  if (!spec.name.empty()) check_name(spec.name, "a job");
  check_channels(spec);
  check_hyperparameters(spec);
  for (const auto& [name, value] : spec.env) check_variable_name("a variable", name);
  if (spec.metrics.size() > kMostMetrics) throw Error("there are over {} metrics", kMostMetrics);
  const MetricFinder compiles(spec.metrics);
}

void check_distribution(const JobSpec& spec) {
  if (spec.distribution != "mpi" && (spec.processes > 0 || !spec.mpi_options.empty()))
    throw Error("processes and mpi_options are for MPI").with_hint("add --distribution mpi");
  if (spec.distribution != "mpi" && spec.distribution != "torch" && spec.processes_per_host > 0)
    throw Error("processes_per_host needs a distribution").with_hint("choose mpi or torch");
  const int64_t slots = spec.instances * spec.processes_per_host;
  if (slots > kMostProcesses)
    throw Error("{} processes are over the limit of {}", slots, kMostProcesses);
  if (slots > 0 && spec.processes > slots) {
    throw Error("{} processes do not fit {} instances of {} each", spec.processes, spec.instances,
                spec.processes_per_host);
  }
  for (const std::string& word : words_of(spec.mpi_options)) {
    static const RE2 kOurs("--?(np?|N|c|H|host|hostfile|machinefile|npernode)");
    if (RE2::FullMatch(word, kOurs))
      throw Error("mpi_options: the job sets {} itself", word)
          .with_hint("use --instances, --processes-per-host and --processes");
  }
}

void note_unused(const JobSpec& spec, std::vector<const char*> keys) {
  if (!backend_named(spec.backend).is_cloud()) {
    keys.insert(keys.end(), {"region", "python_version", "subnets", "security_groups",
                             "volume_size", "volume_kms_key", "output_kms_key", "tags", "spot",
                             "max_wait", "project", "scale_tier", "vertex_config"});
  }
  if (const std::string unused = those_set(spec, keys); !unused.empty())
    log::warn("the {} back end records but does not use the {}", spec.backend, unused);
}

void refuse_unused(const JobSpec& spec, const std::vector<const char*>& keys) {
  if (const std::string unused = those_set(spec, keys); !unused.empty())
    throw Error("the {} back end cannot honour the {}", spec.backend, unused)
        .with_hint("docs/clouds.md says what it takes");
}

void check_runs_here(const std::string& instance_type) {
  if (instance_type.empty() || instance_type == "local" || instance_type == "local_gpu") return;
  throw Error("the instance type {} is a cloud's, and the back end is local", quote(instance_type))
      .with_hint("choose the back end {}, or the instance type `local`",
                 instance_type.starts_with("ml.") ? "sagemaker" : "vertex");
}

}  // namespace fitmill::jobs
