#include "estimator/model_dir.h"
#include "fitmill/base/checksum.h"

#include <fcntl.h>

#include "estimator/hooks/event_file.h"
#include "fitmill/base/json.h"
#include "fitmill/base/log.h"
#include "fitmill/storage/uri.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLargestRunFile = uint64_t{1} << 30;

}  // namespace

Error holds_another_run(const fs::path& model_dir, std::string_view reason) {
  return Error(Location{model_dir}, "this model dir holds another run{}", reason)
      .with_hint("choose another --model-dir, or add --overwrite to replace its model");
}

ModelDir::ModelDir(const std::string& uri)
    : uri_(uri), path_(is_remote(uri) ? remote_.emplace(uri).path() : fs::path(plain_path(uri))) {
  if (path_.empty()) throw Error("--model-dir is required");
  if (holds_bundle(path_)) {
    throw Error(Location{uri_}, "this folder is a bundle, and cannot be a model dir")
        .with_hint("choose another --model-dir");
  }
  if (!remote_ && fs::is_directory(path_)) lock();
}

void ModelDir::lock() {
  if (!lock_.emplace(path_ / ".lock", O_RDWR | O_CREAT).try_lock()) {
    throw Error(Location{uri_}, "another run is using this model dir")
        .with_hint("choose another --model-dir");
  }
}

nlohmann::json ModelDir::earlier_run() const {
  if (!holds_bundle(best()) && checkpoints().steps().empty()) return nullptr;
  if (!fs::exists(path_ / kRunName)) throw holds_another_run(uri_, "");
  try {
    if (const auto run = read_checked_json(path_ / kRunName, "run", kLargestRunFile)) return *run;
  } catch (const nlohmann::json::exception&) {  // NOLINT(bugprone-empty-catch): reported below.
  }
  throw holds_another_run(uri_, fmt::format(", whose {} is damaged", kRunName));
}

std::optional<Checkpoint> ModelDir::newest_checkpoint() const {
  for (const uint64_t step : checkpoints().steps()) {
    const fs::path folder = checkpoints().path_of(step);
    const auto damage = find_damage(folder);
    if (!damage) return Checkpoint(folder);
    const fs::path aside = NumberedFolders{checkpoints().parent, "damaged-"}.path_of(step);
    fs::remove_all(aside);
    rename_durably(folder, aside);
    log::warn(
        "the checkpoint of step {} is damaged ({}). It is now {}, and the run falls back to what "
        "came before.",
        with_commas(step), *damage, printable(uri_of(aside)));
  }
  return std::nullopt;
}

void ModelDir::begin(const nlohmann::json& run, bool is_new) {
  if (!lock_ && !remote_) {
    make_folder(path_);
    lock();
    if (!earlier_run().is_null()) throw holds_another_run(uri_, "");
  }
  std::vector folders{checkpoints()};
  for (const char* const kind : kExportKinds) folders.push_back(exports(kind));
  for (const NumberedFolders& numbered : folders) {
    // tf.estimator, for one, has folders of these names, which a run would go on to prune.
    if (!fs::exists(path_ / kRunName) && !numbered.steps().empty())
      throw Error(Location{uri_of(numbered.parent)}, "this folder holds what another program saved")
          .with_hint("choose another --model-dir");
  }
  remove_drafts(path_);
  for (const NumberedFolders& numbered : folders) numbered.prune(is_new ? 0 : SIZE_MAX);
  if (remote_) remote_->claim();
  if (!is_new) return;
  remove_event_files(summaries());
  // The last run's checkpoints must be gone before they could pass for this one's.
  publish();
  write_checked_json(path_ / kRunName, "run", run);
  publish();
}

void ModelDir::publish() {
  if (remote_) remote_->publish();
}

std::string ModelDir::uri_of(const fs::path& path) const {
  return remote_ ? below(uri_, path.lexically_relative(path_).string()) : path.string();
}

std::optional<RunRecord> ModelDir::best_of(const std::string& run_id) const try {
  RunRecord record = read_run_record(best());
  if (record.run_id != run_id) return std::nullopt;
  return record;
} catch (const Error&) {
  return std::nullopt;
}

std::string ModelDir::describe_results(const std::string& run_id) const {
  std::string text = "It has no model.";
  if (const auto record = best_of(run_id)) {
    text = fmt::format("Its model of step {} is kept{}.", with_commas(record->step),
                       record->finished ? "" : ", marked unfinished");
  }
  if (const auto steps = checkpoints().steps(); !steps.empty())
    text += fmt::format(" Its last checkpoint is {}.",
                        printable(uri_of(checkpoints().path_of(steps[0]))));
  return text;
}

}  // namespace fitmill
