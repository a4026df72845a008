#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

#include "fitmill/features/encoder.h"
#include "fitmill/metrics/binary_metrics.h"

namespace fitmill {

struct Network;

/// The folder of a model dir that holds its best model, as a bundle.
inline constexpr const char* kBestFolder = "best";

/// Where a model came from.
struct RunRecord {
  /// False while the run goes on, and for good if it failed or was killed.
  bool finished = false;
  /// How many steps had run when the model was saved.
  uint64_t step = 0;
  /// Every setting of the run, by key, with the values chosen for those left open.
  nlohmann::json settings;
  std::optional<Metrics> validation;
};

bool holds_bundle(const std::filesystem::path& folder);

/// Replaces the bundle in `folder`, in one step as readers and crashes see it. Throws, leaving the
/// old one, if a weight is not finite.
void save_bundle(const std::filesystem::path& folder, const Encoder& encoder,
                 const Network& network, const RunRecord& run);

void mark_finished(const std::filesystem::path& folder);

enum class Unfinished : uint8_t { kRefuse, kAllow };

/// Checks a model and writes it as a tar.gz file.
void export_model(const std::filesystem::path& model, const std::filesystem::path& archive,
                  Unfinished unfinished = Unfinished::kRefuse);

}  // namespace fitmill
