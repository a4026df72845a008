#pragma once

#include <cstdint>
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
  int64_t warmup_steps = 10;
  double momentum = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
  double l1 = 0;

  void declare(Settings& settings);
};

struct TrainOptions {
  int64_t epochs = 0;
  int64_t max_steps = 0;
  int64_t batch_size = 0;
  int64_t seed = 0;
  bool shuffle = true;
  int64_t shards = 0;
  int64_t threads = 0;
  bool overwrite = false;

  void declare(Settings& settings);
};

struct ValidationOptions : HoldoutOptions {
  int64_t every_steps = 0;
  int64_t patience = 0;

  void declare_schedule(Settings& settings);
};

/// Everything that can be set about a training run.
struct Config {
  DataOptions data;
  FeatureOptions features;
  ModelOptions model;
  OptimizerOptions optimizer;
  TrainOptions train;
  ValidationOptions valid;
  CacheOptions cache;

  /// These fields by key, for `assign("train.epochs=2")` and `load("config.yaml")`.
  Settings settings();
};

}  // namespace fitmill
