#include "estimator/model_dir.h"
#include "fitmill/base/checksum.h"

#include <fcntl.h>

#include "estimator/hooks/event_file.h"
#include "fitmill/base/json.h"
#include "fitmill/base/log.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRunName = "run.json";
constexpr uint64_t kLargestRunFile = uint64_t{1} << 30;

}  // namespace

Error holds_another_run(const fs::path& model_dir, std::string_view reason) {
  return Error(Location{model_dir}, "this model dir holds another run{}", reason)
      .with_hint("choose another --model-dir, or add --overwrite to replace its model");
}

ModelDir::ModelDir(fs::path path) : path_(std::move(path)) {
  if (path_.empty()) throw Error("--model-dir is required");
  if (path_.string().find("://") != std::string::npos)
    throw Error(Location{path_}, "only local paths can be written")
        .with_hint("choose another --model-dir");
  if (holds_bundle(path_)) {
    throw Error(Location{path_}, "this folder is a bundle, and cannot be a model dir")
        .with_hint("choose another --model-dir");
  }
  if (fs::is_directory(path_)) lock();
}

void ModelDir::lock() {
  if (!lock_.emplace(path_ / ".lock", O_RDWR | O_CREAT).try_lock()) {
    throw Error(Location{path_}, "another run is using this model dir")
        .with_hint("choose another --model-dir");
  }
}

nlohmann::json ModelDir::earlier_run() const {
  if (!holds_bundle(best()) && checkpoints().steps().empty()) return nullptr;
  if (!fs::exists(path_ / kRunName)) throw holds_another_run(path_, "");
  try {
    if (const auto run = read_checked_json(path_ / kRunName, "run", kLargestRunFile)) return *run;
  } catch (const nlohmann::json::exception&) {  // NOLINT(bugprone-empty-catch): reported below.
  }
  throw holds_another_run(path_, fmt::format(", whose {} is damaged", kRunName));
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
        with_commas(step), *damage, printable(aside.string()));
  }
  return std::nullopt;
}

void ModelDir::begin(const nlohmann::json& run, bool is_new) {
  if (!lock_) {
    make_folder(path_);
    lock();
    if (!earlier_run().is_null()) throw holds_another_run(path_, "");
  }
  const std::array folders{checkpoints(), exports("latest"), exports("best"), exports("final")};
  for (const NumberedFolders& numbered : folders) {
    // tf.estimator, for one, has folders of these names, which a run would go on to prune.
    if (!fs::exists(path_ / kRunName) && !numbered.steps().empty())
      throw Error(Location{numbered.parent}, "this folder holds what another program saved")
          .with_hint("choose another --model-dir");
  }
  remove_drafts(path_);
  for (const NumberedFolders& numbered : folders) numbered.prune(is_new ? 0 : SIZE_MAX);
  if (!is_new) return;
  remove_event_files(summaries());
  write_checked_json(path_ / kRunName, "run", run);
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
                        printable(checkpoints().path_of(steps[0]).string()));
  return text;
}

}  // namespace fitmill
