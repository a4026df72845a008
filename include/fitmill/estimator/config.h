#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "fitmill/base/settings.h"
#include "fitmill/data/options.h"
#include "fitmill/features/fit.h"
#include "fitmill/models/options.h"

namespace fitmill {

// docs/settings.md explains each field.

struct OptimizerOptions {
  std::string name = "adagrad";
  double learning_rate = 0;
  double table_learning_rate = 0;
  int64_t warmup_steps = 10;
  std::string schedule = "constant";
  double plateau_factor = 0.1;
  int64_t plateau_patience = 2;
  double momentum = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
  double l1 = 0;

  void declare(Settings& settings);
};

struct TrainOptions {
  int64_t epochs = 0;
  int64_t max_steps = 0;
  int64_t steps = 0;
  int64_t batch_size = 0;
  int64_t seed = 0;
  bool shuffle = true;
  double negative_rate = 1;
  int64_t shards = 0;
  int64_t threads = 0;
  int64_t iterations_per_loop = 0;
  int64_t checkpoint_steps = 0;
  double checkpoint_seconds = 0;
  int64_t keep_checkpoints = 3;
  int64_t summary_steps = 0;
  std::string warm_start;
  bool overwrite = false;
  std::string device = "cpu";
  std::string precision = "tf32";

  void declare(Settings& settings);
};

struct TableOptions {
  int64_t min_count = 1;
  double max_megabytes = 0;

  void declare(Settings& settings);
};

struct ValidationOptions : HoldoutOptions {
  std::string metric = "loss";
  int64_t every_steps = 0;
  int64_t patience = 0;
  int64_t min_steps = 0;

  void declare_schedule(Settings& settings);
};

struct EvalOptions {
  int64_t steps = 0;
  std::string group_column;
  std::vector<std::string> slices;
  double max_auc_drop = 0.002;
  double max_loss_rise = 0.01;
  double max_calibration_drift = 0.02;

  /// The group's, if there is one, and the slices'.
  [[nodiscard]] std::vector<std::string> columns() const;

  void declare(Settings& settings);
};

struct ExportOptions {
  std::vector<std::string> models;
  int64_t keep = 5;

  void declare(Settings& settings);
};

struct ClusterOptions {
  std::string distribution = "none";
  int64_t staleness = 4;
  double patience = 30;
  double start_seconds = 600;

  void declare(Settings& settings);
};

/// The files to use where a command or a call names none.
struct DataPaths {
  std::vector<std::string> train;
  std::vector<std::string> valid;
  std::vector<std::string> test;
};

/// Everything that can be set about a run.
struct RunConfig {
  std::string model_dir;
  DataOptions data;
  DataPaths paths;
  FeatureOptions features;
  ModelOptions model;
  Params params;
  TableOptions table;
  OptimizerOptions optimizer;
  TrainOptions train;
  ValidationOptions valid;
  EvalOptions eval;
  ExportOptions exports;
  CacheOptions cache;
  ClusterOptions cluster;

  /// These fields by key, as for `assign("train.epochs=2")`.
  Settings settings();

  /// Applies a YAML or JSON file of settings, or one of Apache Submarine's parameter files.
  void load(const std::filesystem::path& path) { load(path, read_config(path)); }
  void load(const std::filesystem::path& path, const std::string& text);

  /// Makes this a warm start from a model, with the settings that made it, but for those of its
  /// step budget, validation and machine.
  void start_from(const std::filesystem::path& parent);
};

/// What `apply` makes of the defaults or, if it asks for a warm start, of that model's settings.
RunConfig layered_config(const std::function<void(RunConfig&)>& apply);

}  // namespace fitmill
