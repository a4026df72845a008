#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fitmill {

class Settings;

/// The name of any model that is not built in.
inline constexpr const char* kCustomModel = "custom";

/// docs/settings.md explains each field.
struct ModelOptions {
  std::string name = "deepfm";
  int64_t embedding_size = 16;
  double initial_deviation = 0;
  std::vector<int64_t> hidden = {128, 64};
  std::vector<int64_t> second_hidden;
  std::vector<int64_t> bottom = {64};
  int64_t cross_layers = 2;
  int64_t attention_size = 16;
  int64_t fusion_heads = 1;
  std::vector<int64_t> filters;
  std::vector<int64_t> filter_widths = {5};
  std::vector<double> dropout;
  bool batch_norm = false;
  double batch_norm_decay = 0.9;
  double l2 = 0;
  double embedding_l2 = 0;
  std::optional<double> embedding_decay;
  std::vector<double> head_weights;

  void declare(Settings& settings);
};

}  // namespace fitmill
