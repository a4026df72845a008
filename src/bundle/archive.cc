#include "bundle/files.h"
#include "fitmill/base/archive_reader.h"
#include "fitmill/base/archive_writer.h"
#include "fitmill/base/checksum.h"
#include "fitmill/bundle/predictor.h"

namespace fitmill {

// Nothing is unpacked to disk, so the names in an archive cannot do harm.
BundleFiles read_archive(const std::filesystem::path& path) {
  ArchiveReader reader(path);
  BundleFiles files;
  while (const auto entry = reader.next()) {
    const std::string name = entry->name.filename();
    if (name == kManifestName && entry->size <= kLargestManifest) {
      std::string text(entry->size, '\0');
      reader.read(text);
      files.set_manifest(std::move(text));
    } else if (name.starts_with("weights-")) {
      files.weights = Mapping::zeroed(entry->size);
      auto bytes = files.weights.bytes();
      reader.read(writable_bytes_of(bytes));
    } else if (name == kGraphName && entry->size <= kLargestGraph) {
      files.graph.resize(entry->size);
      reader.read(files.graph);
    }
  }
  if (files.manifest.is_null()) throw Error("the archive holds no {}", kManifestName);
  files.check_weights_against_name();
  files.check_graph();
  return files;
}

void write_archive(const std::filesystem::path& path, const BundleFiles& files,
                   const Graph& graph) {
  ArchiveWriter writer(path);
  if (graph.onnx.empty()) {
    writer.add_bytes(kManifestName, files.manifest_text);
    if (!files.graph.empty()) writer.add_bytes(kGraphName, files.graph);
  } else {
    nlohmann::json manifest = files.manifest;
    manifest["graph"] = {{"checksum", checksum_of(graph.onnx)}, {"widths", graph.widths}};
    writer.add_bytes(kManifestName, manifest_text_of(manifest));
    writer.add_bytes(kGraphName, graph.onnx);
  }
  writer.add_bytes(files.weights_name(), bytes_of(files.weights.bytes()));
  writer.commit();
}

}  // namespace fitmill
