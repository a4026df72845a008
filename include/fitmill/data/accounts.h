#pragma once

#include <nlohmann/json_fwd.hpp>

#include "fitmill/data/source.h"

// Where every row of a source went.
namespace fitmill {

inline constexpr const char* kRejectsName = "fitmill-rejected.csv";

struct FileAccount {
  std::string path;
  uint64_t used = 0;
  uint64_t rejected = 0;
};

void to_json(nlohmann::json& json, const FileAccount& account);

/// Logs how many rows of each file were read, used and rejected, and returns that.
std::vector<FileAccount> account_for(const Source& source);

/// If the sources have rejected any rows, writes those and their reasons as CSV: to
/// `data.rejects_file`, or else to `otherwise`.
void write_rejections(std::span<const Source* const> sources, const DataOptions& options,
                      const std::string& otherwise = kRejectsName);

}  // namespace fitmill
