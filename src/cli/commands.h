#pragma once

#include <array>

namespace fitmill::cli {

struct Command {
  const char* name;
  const char* summary;
};

inline constexpr Command kTrain{"train", "Train a model on tables, libsvm files or arrays"};
inline constexpr Command kEvaluate{"evaluate", "Measure a model on labelled files"};
inline constexpr Command kPredict{"predict", "Write a prediction for each row of some files"};
inline constexpr Command kExport{"export", "Pack a model into one file"};
inline constexpr Command kInspect{"inspect", "Describe a model, or the columns of some data"};
inline constexpr Command kSettings{"settings", "List every setting, with its default"};

inline constexpr std::array kCommands{kTrain, kEvaluate, kPredict, kExport, kInspect, kSettings};

}  // namespace fitmill::cli
