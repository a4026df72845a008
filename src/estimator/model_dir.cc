#include "estimator/model_dir.h"

#include <fcntl.h>

#include "fitmill/bundle/bundle.h"

namespace fitmill {
namespace {

std::filesystem::path lock_path_in(const std::filesystem::path& folder) {
  make_folder(folder);
  return folder / ".lock";
}

}  // namespace

void ModelDir::check(const std::filesystem::path& path, bool overwrite) {
  if (path.empty()) throw Error("no model dir was named");
  if (holds_bundle(path)) {
    throw Error(Location{path}, "this folder is a bundle, and cannot be a model dir")
        .with_hint("choose another --model-dir");
  }
  if (holds_bundle(path / kBestFolder) && !overwrite) {
    throw Error(Location{path}, "this model dir holds another run")
        .with_hint("choose another --model-dir, or add --overwrite to replace its model");
  }
}

ModelDir::ModelDir(const std::filesystem::path& path, bool overwrite)
    : best_(path / kBestFolder), lock_(lock_path_in(path), O_RDWR | O_CREAT) {
  if (!lock_.try_lock()) {
    throw Error(Location{path}, "another run is using this model dir")
        .with_hint("choose another --model-dir");
  }
  check(path, overwrite);
}

}  // namespace fitmill
