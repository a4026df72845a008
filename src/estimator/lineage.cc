#include "estimator/lineage.h"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>

#include "estimator/model_dir.h"
#include "fitmill/base/checksum.h"
#include "fitmill/base/log.h"
#include "fitmill/storage/uri.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;
using Patterns = std::initializer_list<const char*>;

constexpr Patterns kIncidental{"cache.*",
                               "cluster.*",
                               "export.*",
                               "eval.max_*",
                               "eval.slices",
                               "data.train",
                               "data.valid",
                               "data.test",
                               "data.rejects_file",
                               "data.min_rows",
                               "data.require_success",
                               "data.max_expansion",
                               "train.model_dir",
                               "train.threads",
                               "train.device",
                               "train.precision",
                               "train.overwrite",
                               "train.warm_start",
                               "train.*checkpoint*",
                               "train.summary_steps",
                               "train.iterations_per_loop"};
constexpr Patterns kBudget{"train.epochs", "train.max_steps", "train.steps", "valid.patience",
                           "valid.min_steps"};
constexpr Patterns kInherited{"data.*",  "features.*",  "model.*",          "params.*",
                              "table.*", "optimizer.*", "train.batch_size", "train.negative_rate"};
// These follow from each other, so `inherit_rates` sets them once all else is known.
constexpr Patterns kRates{"optimizer.*learning_rate", "model.embedding_decay"};
constexpr Patterns kForm{"features.*", "model.*"};
constexpr Patterns kRegularisers{"model.dropout", "model.*l2", "model.*decay",
                                 "model.initial_deviation"};

// The values whose keys match one of `patterns`, or those whose keys do not.
nlohmann::json filter(const nlohmann::json& values, Patterns patterns, bool matching) {
  auto kept = nlohmann::json::object();
  for (const auto& [key, value] : values.items()) {
    const auto matches = [&](const char* pattern) { return fnmatch(pattern, key.c_str(), 0) == 0; };
    if (std::ranges::any_of(patterns, matches) == matching) kept[key] = value;
  }
  return kept;
}
nlohmann::json only(const nlohmann::json& values, Patterns patterns) {
  return filter(values, patterns, true);
}
nlohmann::json without(const nlohmann::json& values, Patterns patterns) {
  return filter(values, patterns, false);
}

// All the settings that `stored` stands for: one that its release did not have is at its default.
nlohmann::json completed(const nlohmann::json& stored) {
  RunConfig config;
  config.settings().restore(stored);
  return config.settings().to_json();
}

// A line for each of `now` that is neither as in `old` nor as in `alternative`.
std::string list_changes(nlohmann::json now, const nlohmann::json& old,
                         const nlohmann::json& alternative) {
  const auto params = only(old, {"params.*"});
  for (const auto& [key, value] : params.items()) now.emplace(key, nullptr);
  const auto show = [](const nlohmann::json& value) {
    return value.is_null() ? "unset" : printable(value.dump());
  };
  std::string lines;
  for (const auto& [key, value] : now.items()) {
    const auto before = old.value(key, nlohmann::json());
    if (value != before && value != alternative.value(key, nlohmann::json()))
      lines +=
          fmt::format("\n  {} was {}, and is now {}", printable(key), show(before), show(value));
  }
  return lines;
}

std::string describe_change(const nlohmann::json& old, const nlohmann::json& now, const char* use) {
  if (!old.is_array() || !now.is_array()) {
    return old == now ? ""
                      : fmt::format("\n  its {} rows came from {}", use,
                                    old.is_array() ? "files" : "an input_fn");
  }
  const auto path = [](const nlohmann::json& file) { return file.at("path").get<std::string>(); };
  const auto has_path_of = [&](const nlohmann::json& files, const nlohmann::json& file) {
    return std::ranges::any_of(files, [&](const auto& other) { return path(other) == path(file); });
  };
  size_t i = 0;
  while (i < old.size() && i < now.size() && old[i].at("checksum") == now[i]["checksum"]) ++i;
  if (i == old.size() && i == now.size()) return "";
  if (i < old.size() && i < now.size() && path(old[i]) == path(now[i]))
    return fmt::format("\n  the {} file {} has changed", use, path(now[i]));
  if (i == old.size() || (i < now.size() && has_path_of(now, old[i]) && !has_path_of(old, now[i])))
    return fmt::format("\n  the {} file {} is new", use, path(now[i]));
  return fmt::format("\n  the {} file {} is {}", use, path(old[i]),
                     i == now.size() ? "left out" : "replaced by " + path(now[i]));
}

Error cannot_resume(const fs::path& model_dir, const std::string& changes) {
  return holds_another_run(model_dir, ", and cannot be resumed:" + changes)
      .with_hint("to go on from its model with these, add --warm-start and a new --model-dir");
}

}  // namespace

void to_json(nlohmann::json& json, const RunIdentity& identity) {
  json = {{"given", identity.given},
          {"chosen", identity.chosen},
          {"training", identity.training},
          {"validation", identity.validation},
          {"parent", identity.parent}};
}

void from_json(const nlohmann::json& json, RunIdentity& identity) {
  identity = {json.at("given"), json.at("chosen"), json.at("training"), json.at("validation"),
              json.at("parent")};
}

std::string RunIdentity::id() const {
  std::string text = chosen.dump() + parent;
  for (const nlohmann::json* const files : {&training, &validation}) {
    for (const auto& file : *files)
      text += file.is_object() ? file.at("checksum").dump() : file.dump();
  }
  return checksum_of(text);
}

nlohmann::json model_settings(RunConfig config) {
  return without(config.settings().to_json(), kIncidental);
}

nlohmann::json fixed_settings(const RunConfig& config) {
  return without(model_settings(config), kBudget);
}

void resume_settings(const RunIdentity& earlier, RunConfig& config) {
  const std::string changes =
      list_changes(fixed_settings(config), completed(earlier.chosen), completed(earlier.given));
  if (!changes.empty()) throw cannot_resume(config.model_dir, changes);
  config.settings().restore(earlier.chosen);
}

void check_same_inputs(const RunIdentity& earlier, const RunIdentity& now,
                       const fs::path& model_dir) {
  std::string changes = describe_change(earlier.training, now.training, "training") +
                        describe_change(earlier.validation, now.validation, "validation");
  if (earlier.parent != now.parent)
    changes += earlier.parent.empty() ? "\n  it was no warm start"
                                      : "\n  it was a warm start from another model";
  if (!changes.empty()) throw cannot_resume(model_dir, changes);
}

void RunConfig::start_from(const fs::path& parent) {
  settings().restore(without(only(read_run_record(parent).settings, kInherited), kRates));
  train.warm_start = parent;
}

RunConfig layered_config(const std::function<void(RunConfig&)>& apply) {
  RunConfig config;
  apply(config);
  if (config.train.warm_start.empty()) return config;
  RunConfig inherited;
  inherited.start_from(config.train.warm_start);
  apply(inherited);
  return inherited;
}

Predictor load_parent(const RunConfig& config, const fs::path& copy, const ModelFn& model_fn) {
  const fs::path path = config.train.warm_start;
  const auto resolved = [](const std::string& uri) {
    return is_remote(uri) ? fs::path(uri) : fs::weakly_canonical(fs::absolute(plain_path(uri)));
  };
  const fs::path relative = resolved(path).lexically_relative(resolved(config.model_dir));
  if (!relative.empty() && *relative.begin() != "..")
    throw Error(Location{path}, "a warm start writes a new model dir")
        .with_hint("choose a --model-dir that does not hold this model");
  Predictor parent(copy, model_fn);
  const nlohmann::json old = only(completed(parent.run().settings), kForm);
  const std::string changes =
      list_changes(without(only(model_settings(config), kForm), kRegularisers), old, old);
  if (!changes.empty()) {
    throw Error(Location{path}, "a warm start keeps this model's form and encoding:{}", changes)
        .with_hint("leave these settings out; in C++, begin with RunConfig::start_from");
  }
  if (!parent.run().finished)
    log::warn("the model to start from is unfinished: {}", kWhyUnfinished);
  return parent;
}

void inherit_rates(const RunRecord& parent, RunConfig& config) {
  RunConfig old;
  old.settings().restore(parent.settings);
  OptimizerOptions& optimizer = config.optimizer;
  // A parent that had no use for decay says nothing of how much this run needs.
  const bool was_needless =
      old.model.embedding_decay == 0.0 && (old.train.epochs == 1 || old.optimizer.name == "ftrl");
  if (!config.model.embedding_decay && optimizer.name != "ftrl" && !was_needless)
    config.model.embedding_decay = old.model.embedding_decay;
  if (optimizer.name != old.optimizer.name) return;
  if (optimizer.learning_rate == 0) optimizer.learning_rate = old.optimizer.learning_rate;
  if (optimizer.table_learning_rate == 0)
    optimizer.table_learning_rate =
        old.optimizer.table_learning_rate * (optimizer.learning_rate / old.optimizer.learning_rate);
}

std::optional<Checkpoint> find_parent_state(const RunConfig& config, const fs::path& path,
                                            const RunRecord& parent) {
  if (parent.settings.at("optimizer.name") != config.optimizer.name) return std::nullopt;
  std::vector<std::pair<uint64_t, fs::path>> candidates{{0, path}};
  // The model may be named by its model dir, or by a folder within that.
  for (const fs::path& model_dir : {path, path / "..", path / "../../.."}) {
    const NumberedFolders folders = ModelDir::checkpoints_in(model_dir);
    // An earlier one lacks some rows, so it is the last resort.
    for (const uint64_t step : folders.steps())
      candidates.emplace_back(step >= parent.step ? step : ~step, folders.path_of(step));
  }
  std::ranges::sort(candidates);
  for (const auto& [rank, folder] : candidates) {
    if (find_damage(folder)) continue;
    if (read_run_record(folder).run_id == parent.run_id) return Checkpoint(folder);
  }
  return std::nullopt;
}

}  // namespace fitmill
