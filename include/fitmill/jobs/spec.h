#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "fitmill/base/process.h"
#include "fitmill/base/settings.h"

namespace fitmill::jobs {

/// The channel of an input that is given no name.
inline constexpr const char* kDefaultChannel = "training";

/// The value of `requirements` or `model_dir` that switches it off.
inline constexpr const char* kNone = "none";

/// One named input: a file or a folder.
struct Channel {
  std::string uri;
  /// Whether each instance gets its share of the files, rather than all of them.
  bool sharded = false;
  std::string content_type;

  bool operator==(const Channel&) const = default;
};

/// What a job runs. docs/jobs.md explains each field.
struct JobSpec {
  std::string name;

  /// A script, a module or a program. A job that has `settings` in its place runs the engine.
  std::string entry;
  bool module = false;
  std::string source_dir;
  std::vector<std::string> dependencies;
  std::vector<std::string> exclude;
  std::string requirements;
  std::string python;
  std::string framework;

  /// The engine's settings, by key.
  nlohmann::json settings = nlohmann::json::object();

  std::map<std::string, Channel> inputs;
  /// Typed values by name, which reach the script as SageMaker's toolkit spells them.
  nlohmann::json hyperparameters = nlohmann::json::object();
  /// Those of them that are text as someone typed it. See `set_hyperparameter_text`.
  std::set<std::string> verbatim;
  std::vector<std::string> arguments;
  Environment env;
  std::vector<std::string> secrets;
  /// By name, a regular expression whose group is the value.
  std::map<std::string, std::string> metrics;

  int64_t instances = 1;
  std::string distribution = "auto";
  int64_t processes_per_host = 0;
  int64_t processes = 0;
  std::string mpi_options;

  std::string output;
  std::string checkpoint_dir;
  std::string model_dir;

  double time_limit = 0;
  double grace = 120;
  int64_t retries = 0;

  std::string backend = "local";
  std::string isolation = "auto";
  std::string instance_type;
  std::string image;
  std::string role;
  std::string framework_version;

  int64_t cpus = 0;
  int64_t gpus = 0;
  double memory = 0;
  std::string partition;
  std::string account;
  std::string sbatch_options;
  /// The key is `namespace`.
  std::string space;
  std::string pod_template;

  std::string region;
  std::string python_version;
  std::vector<std::string> subnets;
  std::vector<std::string> security_groups;
  /// In GiB, or 0 for the cloud's default.
  int64_t volume_size = 0;
  std::string volume_kms_key;
  std::string output_kms_key;
  /// Each is KEY=VALUE.
  std::vector<std::string> tags;
  bool spot = false;
  double max_wait = 0;
  std::string project;
  std::string scale_tier;
  std::string vertex_config;

  /// Reads a YAML or JSON file, whose relative paths start from its folder.
  static JobSpec load(const std::filesystem::path& path);

  /// The fields that hold a plain value or a list, by key, with their help.
  Settings fields();

  /// The script's arguments get `text` as it is, such as `1.10`. In SM_HPS it is the number, list
  /// or object that it spells in JSON, if it spells one.
  void set_hyperparameter_text(const std::string& key, const std::string& text);

  [[nodiscard]] bool runs_engine() const { return entry.empty(); }
  [[nodiscard]] bool has_requirements() const {
    return !requirements.empty() && requirements != kNone;
  }

  bool operator==(const JobSpec&) const = default;
};

/// With the keys of a spec file, so that `load` reads it back.
void to_json(nlohmann::json& json, const JobSpec& spec);
void from_json(const nlohmann::json& json, JobSpec& spec);

}  // namespace fitmill::jobs
