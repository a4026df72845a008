#pragma once

#include "fitmill/base/memory.h"
#include "fitmill/base/thread_pool.h"
#include "fitmill/bundle/bundle.h"

/// A checkpoint is a bundle folder that also holds the optimizer's state, and whatever JSON its run
/// needs in order to go on.
namespace fitmill {

class Table;

/// The file of a checkpoint that is written last.
inline constexpr const char* kCheckpointIndexName = "checkpoint.json";

/// The optimizer's state for each dense parameter. A table holds its own.
using DenseState = std::span<const std::span<float>>;

/// Writes into an empty folder, and returns the name of the weights file.
std::string save_checkpoint(const std::filesystem::path& folder, const Snapshot& model,
                            DenseState dense, const nlohmann::json& progress, ThreadPool& pool);

/// Replaces a checkpoint's `progress`, atomically.
void update_checkpoint(const std::filesystem::path& folder, const nlohmann::json& progress);

/// Compares every byte of a checkpoint with its checksums, and says what is wrong, if anything is.
std::optional<std::string> find_damage(const std::filesystem::path& folder);

enum class Restore : uint8_t {
  /// Into a model with the checkpoint's weights, so that it goes on exactly.
  kAll,
  /// Into a model from any step of the same run. Rows that the checkpoint lacks keep their state.
  kOptimizerState,
};

/// A checkpoint that has no damage.
class Checkpoint {
 public:
  explicit Checkpoint(std::filesystem::path folder);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const nlohmann::json& progress() const { return progress_; }
  [[nodiscard]] const std::filesystem::path& weights() const { return weights_; }

  void load_state(Table& table, DenseState dense, Restore what) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path weights_;
  nlohmann::json progress_;
  Mapping optimizer_;
};

}  // namespace fitmill
