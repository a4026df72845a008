#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

#include "fitmill/features/encoder.h"
#include "fitmill/metrics/outcomes.h"

namespace fitmill {

struct Network;
class SplitTable;

/// The folder of a model dir that holds its best model, as a bundle.
inline constexpr const char* kBestFolder = "best";

/// The file of a bundle that is written last.
inline constexpr const char* kManifestName = "manifest.json";

/// Steps against the loss.
struct LearningCurve {
  std::vector<Point> training;
  std::vector<Point> validation;
};

void to_json(nlohmann::json& json, const LearningCurve& curve);
void from_json(const nlohmann::json& json, LearningCurve& curve);

inline constexpr const char* kWhyUnfinished =
    "it is a checkpoint, or its run failed, was stopped or is still going";

/// Where a model came from.
struct RunRecord {
  /// False while the run goes on, and for good if it failed or was killed.
  bool finished = false;
  /// How many steps had run when the model was saved.
  uint64_t step = 0;
  /// The settings that made the model, by key, with the values chosen for those left open.
  nlohmann::json settings;
  std::optional<Metrics> validation;
  /// Equal for runs of the same data and settings.
  std::string run_id;
  /// The name of the weights that the run started from, which holds their checksum, or empty.
  std::string parent;
  LearningCurve curve;
};

/// A model that is being trained, as it is to be saved.
struct Snapshot {
  const Encoder& encoder;
  const Network& network;
  RunRecord run;
  /// A file that holds these very weights, if there is one. It is linked rather than written again.
  std::filesystem::path saved_weights;
  /// Not null if the network has only a part of its table.
  SplitTable* split_table = nullptr;
};

bool holds_bundle(const std::filesystem::path& folder);

/// Replaces the bundle in `folder`, in one step as readers and crashes see it, and returns the path
/// of its weights. Throws, leaving the old one, if a weight is not finite.
std::filesystem::path save_bundle(const std::filesystem::path& folder, const Snapshot& model);

/// Reads the manifest alone, of any kind of model.
RunRecord read_run_record(const std::filesystem::path& model);

/// Throws unless the model is there, and its weights match their checksum.
void verify_bundle(const std::filesystem::path& model);

/// Records that the bundle's run has finished, with this curve.
void mark_finished(const std::filesystem::path& folder, const LearningCurve& curve);

}  // namespace fitmill
