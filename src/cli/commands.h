#pragma once
#include <span>
#include <string>

#include <array>

namespace fitmill::cli {

struct Command {
  const char* name;
  const char* summary;
  /// The program that runs it.
  const char* program = "fitmill-engine";
};

inline constexpr Command kTrain{"train", "Train a model on tables, libsvm files or arrays"};
inline constexpr Command kEvaluate{"evaluate", "Measure a model on labelled files"};
inline constexpr Command kPredict{"predict", "Write a prediction for each row of some files"};
inline constexpr Command kExport{"export", "Pack a model into one file"};
inline constexpr Command kInspect{"inspect", "Describe a model, or the columns of some data"};
inline constexpr Command kSettings{"settings", "List every setting, with its default"};
inline constexpr Command kServe{"serve", "Answer requests for predictions over HTTP"};
inline constexpr Command kEndpoint{
    "endpoint", "Deploy and manage servers that outlive the terminal", "fitmill-endpoints"};
inline constexpr Command kJob{"job", "Run any training script as a job, and manage jobs",
                              "fitmill-jobs"};
inline constexpr Command kStep{"step", "Run a module once for each version of its code and inputs",
                               "fitmill-jobs"};

inline constexpr std::array kCommands{kTrain, kEvaluate, kPredict, kExport,   kInspect,
                                      kServe, kJob,      kStep,    kEndpoint, kSettings};

/// Throws, suggesting the nearest, unless `given` is one of the commands of `parent`.
void check_command(const std::string& given, std::span<const std::string> names,
                   const char* parent);

}  // namespace fitmill::cli
