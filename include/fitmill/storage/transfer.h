#pragma once

#include <filesystem>
#include <functional>

#include "fitmill/base/temporary.h"
#include "fitmill/storage/listing.h"

// Copying between object stores and the disk.
namespace fitmill {

struct RemoteFile {
  FileInfo object;
  /// Its path from the folder that was listed, which never leads outside that.
  std::string name;
};

/// All the objects below a remote folder, sorted, or else the one at `uri` under its own name.
std::vector<RemoteFile> list_remote(const std::string& uri);

/// Copies them into a folder, with many requests at once.
void download(std::span<const RemoteFile> files, const std::filesystem::path& folder);

/// The object appears whole, or not at all.
void upload(const std::filesystem::path& file, const std::string& uri);

/// Has `write` make the file that is to be at `uri`, which may be local or remote.
void write_to(const std::string& uri,
              const std::function<void(const std::filesystem::path&)>& write);

/// A model on the disk: where it is, or if it is remote, in a copy that goes with this.
class LocalModel {
 public:
  enum class Part : uint8_t {
    /// Of a model dir, only its best model.
    kBest,
    /// The same without its weights.
    kManifest,
    /// Its checkpoints too.
    kAll,
  };

  /// Throws if `uri` is remote and has nothing.
  explicit LocalModel(const std::string& uri, Part part = Part::kBest);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::optional<TemporaryFolder> folder_;
  std::filesystem::path path_;
};

}  // namespace fitmill
