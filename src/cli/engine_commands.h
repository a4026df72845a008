#pragma once

#include <map>

#include "cli/job_flags.h"
#include "fitmill/base/model_source.h"
#include "fitmill/estimator/scoring.h"

namespace fitmill::cli {

/// Whether this build has jobs, serving, and the runtimes of other frameworks.
inline constexpr bool kHasServices = FITMILL_SERVICES == 1;

/// What the engine's commands are told.
struct Arguments {
  std::string model;
  std::vector<std::string> data;
  std::vector<std::string> valid;
  std::string plugin;
  std::string baseline;
  std::string output;
  std::string output_format;
  std::string config_file;
  std::vector<std::string> assignments;
  /// The values of the flags that stand for a setting, by key.
  std::map<std::string, std::vector<std::string>> shorthands;
  PredictOptions predicting;
  /// For `predict`, with a model that is not a bundle.
  ModelSource script;
  std::string content_type = "text/csv";
  JobFlags job;
  bool only_check = false;
  bool json = false;
  bool allow_unfinished = false;
};

// Each runs a command, and returns its exit status.
int run_train(const Arguments& arguments);
int run_evaluate(const Arguments& arguments);
int run_predict(const Arguments& arguments);
int run_export(const Arguments& arguments);
int run_inspect(const Arguments& arguments);
int run_settings(const Arguments& arguments);

}  // namespace fitmill::cli
