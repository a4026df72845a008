#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fitmill {

class Settings;

/// docs/settings.md explains each field.
struct ModelOptions {
  std::string name = "deepfm";
  int64_t embedding_size = 16;
  double initial_deviation = 0;
  std::vector<int64_t> hidden = {128, 64};
  std::vector<int64_t> bottom = {64};
  double dropout = 0;
  bool batch_norm = false;
  double l2 = 0;
  double embedding_l2 = 0;

  void declare(Settings& settings);
};

}  // namespace fitmill
