#pragma once

#include <optional>

#include "estimator/numbered_folders.h"
#include "estimator/remote_folder.h"
#include "fitmill/base/file.h"
#include "fitmill/bundle/checkpoint.h"

namespace fitmill {

inline constexpr const char* kRunName = "run.json";
inline constexpr std::array kExportKinds{"latest", "best", "final"};

/// The folder that a run writes to, locked against other runs while this lives. If it is remote,
/// its paths are those of a local copy.
class ModelDir {
 public:
  /// Makes no folder yet, so that a wrong call leaves none.
  explicit ModelDir(const std::string& uri);

  /// What `begin` was given by the run whose model or checkpoints are here, or null if there are
  /// none.
  [[nodiscard]] nlohmann::json earlier_run() const;

  /// The newest sound one. Any that is newer is reported, and set aside.
  [[nodiscard]] std::optional<Checkpoint> newest_checkpoint() const;

  /// Records which run this is. One that `is_new` removes what an earlier run left, but for its
  /// best model, which stays until the new run saves its first.
  void begin(const nlohmann::json& run, bool is_new);

  /// Uploads what has changed, if the folder is remote.
  void publish();

  /// As the user wrote it.
  [[nodiscard]] const std::string& uri() const { return uri_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path best() const { return path_ / kBestFolder; }
  [[nodiscard]] NumberedFolders checkpoints() const { return checkpoints_in(path_); }
  [[nodiscard]] NumberedFolders exports(std::string_view kind) const {
    return exports_in(path_, kind);
  }
  [[nodiscard]] std::filesystem::path summaries() const { return path_ / "tensorboard"; }

  /// The best model's record, if that is sound and of this run.
  [[nodiscard]] std::optional<RunRecord> best_of(const std::string& run_id) const;

  /// What a run that has failed leaves here, in a sentence or two.
  [[nodiscard]] std::string describe_results(const std::string& run_id) const;

  static NumberedFolders checkpoints_in(const std::filesystem::path& model_dir) {
    return {model_dir / "checkpoints", "step-"};
  }
  static NumberedFolders exports_in(const std::filesystem::path& model_dir, std::string_view kind) {
    return {model_dir / "export" / kind};
  }

 private:
  void lock();
  [[nodiscard]] std::string uri_of(const std::filesystem::path& path) const;

  std::string uri_;
  std::optional<RemoteFolder> remote_;
  std::filesystem::path path_;
  std::optional<File> lock_;
};

/// The error for a model dir that a run may not write to, because of `reason`.
Error holds_another_run(const std::filesystem::path& model_dir, std::string_view reason);

}  // namespace fitmill
