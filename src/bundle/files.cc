#include "bundle/files.h"

#include "bundle/array_writer.h"
#include "fitmill/base/checksum.h"
#include "fitmill/base/file.h"
#include "fitmill/base/json.h"
#include "fitmill/base/text.h"
#include "fitmill/bundle/bundle.h"
#include "fitmill/storage/transfer.h"

namespace fitmill {
namespace {

BundleFiles read_folder(const std::filesystem::path& folder) {
  BundleFiles files;
  // A run that saves a better model deletes the weights that its last manifest named.
  const auto read_manifest = [&] {
    return File(folder / kManifestName).read_all(kLargestManifest);
  };
  while (true) {
    files.set_manifest(read_manifest());
    try {
      files.weights = File(folder / files.weights_name()).map();
      if (files.manifest.contains("graph"))
        files.graph = File(folder / kGraphName).read_all(kLargestGraph);
      files.check_graph();
      return files;
    } catch (const Error&) {
      if (read_manifest() == files.manifest_text) throw;
    }
  }
}

}  // namespace

std::string BundleFiles::weights_name() const {
  std::string name = manifest.at("weights");
  if (name.contains('/')) throw Error("its weights lie outside it, at {}", quote(name));
  return name;
}

void BundleFiles::check_weights_against_name(const std::function<void()>& between_pieces) const {
  if (name_for_arrays(kWeightsStem, weights.bytes(), between_pieces) != weights_name())
    throw Error("its weights do not match their checksum");
}

void BundleFiles::check_graph() const {
  if (manifest.contains("graph") && manifest["graph"].at("checksum") != checksum_of(graph))
    throw Error("its {} is missing, or does not match its checksum", kGraphName);
}

std::optional<std::filesystem::path> find_bundle(const std::filesystem::path& folder) {
  if (holds_bundle(folder)) return folder;
  return holds_bundle(folder / kBestFolder) ? std::optional(folder / kBestFolder) : std::nullopt;
}

BundleFiles open_bundle(const std::filesystem::path& uri) {
  // A mapping outlives the copy that it is of.
  const LocalModel local(uri);
  const std::filesystem::path& model = local.path();
  if (std::filesystem::is_regular_file(model)) return read_archive(model);
  if (const auto folder = find_bundle(model)) return read_folder(*folder);
  if (!std::filesystem::exists(model)) throw Error("there is no such file or folder");
  throw Error("there is none in this folder")
      .with_hint(
          "give a model dir in which a run has saved a model, a bundle folder or a model.tar.gz");
}

}  // namespace fitmill
