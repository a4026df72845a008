#include "bundle/files.h"
#include "bundle/probes.h"
#include "bundle/weights.h"
#include "fitmill/base/file.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;

void write_manifest(const fs::path& folder, const nlohmann::json& manifest) {
  write_file(folder / kManifestName, manifest_text_of(manifest));
}

std::string place_weights(const fs::path& folder, const Snapshot& model) {
  const fs::path target = folder / model.saved_weights.filename();
  const fs::path draft = draft_path(target);
  std::error_code cannot_link;
  fs::create_hard_link(model.saved_weights, draft, cannot_link);
  if (cannot_link) return write_weights(folder, model.network, model.split_table);
  rename_durably(draft, target);
  fs::remove(draft);  // Renaming does nothing where both names are one file already.
  return target.filename();
}

}  // namespace

std::string manifest_text_of(const nlohmann::json& manifest) { return manifest.dump(1) + "\n"; }

bool holds_bundle(const fs::path& folder) { return fs::exists(folder / kManifestName); }

// The manifest names the weights, so writing it is what replaces the model.
std::string write_bundle(const fs::path& folder, const Snapshot& model) {
  const auto& [encoder, network, run, saved_weights, split_table] = model;
  const nlohmann::json probes = make_probes(encoder, network);
  std::string weights = place_weights(folder, model);
  write_manifest(
      folder, {{"format", kFormatVersion},
               {"finished", run.finished},
               {"step", run.step},
               {"run_id", run.run_id},
               {"parent", run.parent.empty() ? nlohmann::json() : nlohmann::json(run.parent)},
               {"settings", run.settings},
               {"validation", run.validation ? nlohmann::json(*run.validation) : nlohmann::json()},
               {"curve", run.curve},
               {"encoding", encoder.encoding()},
               {"heads", network.heads.to_json()},

               {"weights", weights},
               {"probes", probes}});
  return weights;
}

fs::path save_bundle(const fs::path& folder, const Snapshot& model) {
  make_folder(folder);
  const std::string weights = write_bundle(folder, model);
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("weights-") && name.ends_with(".safetensors") && name != weights)
      fs::remove(entry.path());
  }
  remove_drafts(folder);
  return folder / weights;
}

void mark_finished(const fs::path& folder, const LearningCurve& curve) {
  const nlohmann::json old = open_bundle(folder).manifest;
  nlohmann::json manifest = old;
  manifest.update({{"finished", true}, {"curve", curve}});
  if (manifest != old) write_manifest(folder, manifest);
}

}  // namespace fitmill
