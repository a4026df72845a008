#include "bundle/files.h"
#include "bundle/probes.h"
#include "bundle/weights.h"
#include "fitmill/base/file.h"
#include "fitmill/bundle/bundle.h"

namespace fitmill {
namespace {

void write_manifest(const std::filesystem::path& folder, const nlohmann::json& manifest) {
  AtomicFile file(folder / kManifestName);
  file.append(manifest.dump(1) + "\n");
  file.commit();
}

}  // namespace

bool holds_bundle(const std::filesystem::path& folder) {
  return std::filesystem::exists(folder / kManifestName);
}

// The manifest names the weights, so writing it is what replaces the model.
void save_bundle(const std::filesystem::path& folder, const Encoder& encoder,
                 const Network& network, const RunRecord& run) {
  const nlohmann::json probes = make_probes(encoder, network);
  make_folder(folder);
  const std::string weights = write_weights(folder, network);
  write_manifest(
      folder, {{"format", kFormatVersion},
               {"finished", run.finished},
               {"step", run.step},
               {"parent", nullptr},
               {"settings", run.settings},
               {"validation", run.validation ? nlohmann::json(*run.validation) : nlohmann::json()},
               {"encoding", encoder.encoding()},
               {"head", {{"kind", "binary"}, {"offset", network.head.offset}}},
               {"weights", weights},
               {"probes", probes}});

  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const bool is_old =
        name.starts_with("weights-") && name.ends_with(".safetensors") && name != weights;
    const bool was_abandoned = name.starts_with('.') && name.ends_with(".draft");
    if (is_old || was_abandoned) std::filesystem::remove(entry.path());
  }
}

void mark_finished(const std::filesystem::path& folder) {
  nlohmann::json manifest = open_bundle(folder).manifest;
  manifest["finished"] = true;
  write_manifest(folder, manifest);
}

}  // namespace fitmill
