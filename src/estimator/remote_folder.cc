#include "estimator/remote_folder.h"

#include <random>

#include "estimator/model_dir.h"
#include "fitmill/storage/contents.h"
#include "fitmill/storage/uri.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;

constexpr const char* kClaimName = ".lock";

void remove_unsealed(const NumberedFolders& folders, const char* seal) {
  for (const uint64_t step : folders.steps()) {
    if (!fs::exists(folders.path_of(step) / seal)) fs::remove_all(folders.path_of(step));
  }
}

}  // namespace

RemoteFolder::RemoteFolder(const std::string& uri)
    : mirror_(uri, copy_.path(), {kManifestName, kCheckpointIndexName}) {
  std::vector<RemoteFile> files = list_remote(uri);
  if (files.size() == 1 && files[0].object.path == uri)
    throw Error(Location{uri}, "this is a file").with_hint("choose another --model-dir");
  std::erase_if(files, [](const RemoteFile& file) {
    const std::string top = *fs::path(file.name).begin();
    return top != kRunName && top != kManifestName && top != kBestFolder && top != "checkpoints" &&
           top != "export" && top != "tensorboard";
  });
  mirror_.pull(files);
  if (!fs::exists(path() / kRunName)) return;
  remove_unsealed(ModelDir::checkpoints_in(path()), kCheckpointIndexName);
  for (const char* const kind : kExportKinds)
    remove_unsealed(ModelDir::exports_in(path(), kind), kManifestName);
}

void RemoteFolder::claim() {
  std::random_device random;
  claim_ = fmt::format("{:08x}{:08x}", random(), random());
  write_to(below(mirror_.uri(), kClaimName),
           [&](const fs::path& file) { write_file(file, claim_); });
}

void RemoteFolder::publish() {
  std::string claim(claim_.size(), '\0');
  const auto stored = find_file(below(mirror_.uri(), kClaimName));
  if (stored && stored->size == claim.size()) open_contents(*stored)->read_at(0, claim);
  if (claim != claim_) {
    throw Error(Location{mirror_.uri()},
                "another run has taken over this model dir, or it was deleted")
        .as_failure();
  }
  mirror_.push();
}

}  // namespace fitmill
