#include "fitmill/base/archive_reader.h"
#include "fitmill/bundle/bundle.h"
#include "fitmill/storage/transfer.h"
#include "runtimes/bundle_runtime.h"
#include "runtimes/onnx_runtime.h"
#include "runtimes/script_handler.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;

bool is_onnx(const fs::path& path) { return lowercase(path.extension().string()) == ".onnx"; }

LoadedModel load_folder(ModelSource source, const std::string& shown, double call_seconds,
                        std::shared_ptr<const void> keep) {
  const fs::path folder = source.path = fs::absolute(source.path);
  if (source.entry.empty() && fs::exists(folder / kPackedScript))
    source.entry = folder / kPackedScript;
  if (!source.entry.empty()) {
    fs::path entry = fs::absolute(fs::path(source.source_dir) / source.entry);
    if (!fs::is_regular_file(entry)) entry = fs::absolute(source.entry);
    if (!fs::is_regular_file(entry)) throw Error(Location{source.entry}, "there is no such script");
    source.entry = entry;
    source.source_dir =
        source.source_dir.empty() ? entry.parent_path() : fs::absolute(source.source_dir);
    return load_script(source, call_seconds, std::move(keep));
  }

  std::vector<fs::path> graphs;
  bool has_saved_model = false;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (is_onnx(entry.path())) graphs.push_back(entry.path());
    has_saved_model |= entry.path().filename() == "saved_model.pb";
  }
  if (graphs.size() > 1)
    throw Error(Location{shown}, "this holds several ONNX files").with_hint("name one");
  if (graphs.size() == 1) return load_onnx(graphs[0]);
  if (!has_saved_model && !fs::exists(folder / "model.pt")) {
    throw Error(Location{shown}, "this holds no Fitmill model, ONNX file, SavedModel or model.pt")
        .with_hint("name a script that defines model_fn, with --entry");
  }
  source.framework = has_saved_model ? "tensorflow" : "pytorch";
  return load_script(source, call_seconds, std::move(keep));
}

}  // namespace

bool is_bundle(const ModelSource& source) {
  const fs::path path = source.path;
  if (!source.entry.empty() || is_onnx(path) || path.filename() == "model.pt") return false;
  const auto is_weights = [](const fs::path& file) {
    return file.filename().string().starts_with("weights-") && file.extension() == ".safetensors";
  };
  if (fs::is_directory(path)) {
    if (fs::exists(path / kPackedScript)) return false;
    // A model dir with no model yet, or a bundle with no weights, is best explained as that.
    return holds_bundle(path) || holds_bundle(path / kBestFolder) ||
           fs::exists(path / "run.json") || fs::is_empty(path);
  }
  try {
    ArchiveReader reader(path);
    while (const auto entry = reader.next()) {
      if (is_weights(entry->name) || entry->name.filename() == "manifest.json") return true;
    }
    return false;
  } catch (const Error&) {
    return true;
  }
}

LoadedModel load_model(const ModelSource& source, double call_seconds) {
  const auto local = std::make_shared<LocalModel>(source.path);
  ModelSource nearby = source;
  nearby.path = local->path();
  if (is_bundle(nearby)) return load_bundle(nearby);
  if (!fs::exists(nearby.path))
    throw Error(Location{nearby.path}, "there is no such file or folder");
  if (!source.device.empty() && source.device != "cpu") {
    throw Error(Location{source.path}, "only a Fitmill model can be put on a device")
        .with_hint("leave out --device; a script may choose its own");
  }
  if (nearby.entry.empty() && is_onnx(nearby.path)) return load_onnx(nearby.path);
  if (fs::is_directory(nearby.path)) return load_folder(nearby, nearby.path, call_seconds, local);

  // A script is always given a folder.
  const auto folder = std::make_shared<TemporaryFolder>();
  if (is_archive(nearby.path) || (nearby.entry.empty() && !nearby.path.ends_with("model.pt"))) {
    extract_archive(nearby.path, folder->path());
  } else {
    fs::create_symlink(fs::absolute(nearby.path),
                       folder->path() / fs::path(nearby.path).filename());
  }
  ModelSource unpacked = nearby;
  unpacked.path = folder->path();
  return load_folder(unpacked, nearby.path, call_seconds,
                     std::make_shared<std::pair<decltype(local), decltype(folder)>>(local, folder));
}

}  // namespace fitmill
