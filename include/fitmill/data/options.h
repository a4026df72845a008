#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fitmill {

class Settings;

// docs/settings.md explains each field.

struct DataOptions {
  std::vector<std::string> label;
  std::vector<std::string> positive;
  std::vector<std::string> task;
  std::vector<std::string> classes;
  std::string weight;
  std::string array;
  std::string format = "auto";
  std::string delimiter = "auto";
  std::string header = "auto";
  std::vector<std::string> names;
  int64_t skip_lines = 0;
  bool quotes = true;
  std::string decimal = "auto";
  std::string encoding = "UTF-8";
  std::vector<std::string> partitions;
  int64_t max_bad_rows = 0;
  std::string rejects_file;
  int64_t min_rows = 0;
  bool require_success = false;
  double max_expansion = 500;
  std::vector<std::string> null_values = {"NA",   "N/A", "#N/A", "NaN", "null",
                                          "None", "?",   "-",    "\\N"};

  [[nodiscard]] std::string first_label(const char* otherwise = "") const {
    return label.empty() ? otherwise : label[0];
  }

  void declare(Settings& settings);
};

struct HoldoutOptions {
  double fraction = 0.1;
  int64_t max_rows = 1'000'000;
  std::string time_column;
  std::string group_column;

  void declare(Settings& settings);
};

struct CacheOptions {
  std::string dir;
  double max_gigabytes = 10;

  void declare(Settings& settings);
};

}  // namespace fitmill
