#include "fitmill/storage/transfer.h"

#include <fcntl.h>

#include <algorithm>

#include "fitmill/base/text.h"
#include "fitmill/base/thread_pool.h"
#include "fitmill/storage/uri.h"
#include "storage/object_store.h"

namespace fitmill {

namespace fs = std::filesystem;

std::vector<RemoteFile> list_remote(const std::string& uri) {
  const std::string folder = below(uri, "");
  std::vector<RemoteFile> files;
  for (const FileInfo& object : list_objects(folder))
    files.push_back({object, object.path.substr(folder.size())});
  if (const auto object = files.empty() ? find_file(uri) : std::nullopt)
    files.push_back({*object, fs::path(object->path).filename()});
  for (const auto& [object, name] : files) {
    const fs::path path = name;
    if (path.is_absolute() || std::ranges::contains(path, ".."))
      throw Error(Location{object.path}, "this object's name leads outside its folder");
  }
  return files;
}

void download(std::span<const RemoteFile> files, const fs::path& folder) {
  make_folder(folder);
  std::vector<std::pair<const RemoteFile*, uint64_t>> requests;
  for (const RemoteFile& file : files) {
    make_folder((folder / file.name).parent_path());
    const File empty(folder / file.name, O_WRONLY | O_CREAT | O_TRUNC);
    for (uint64_t at = 0; at < file.object.size; at += kRequestBytes)
      requests.emplace_back(&file, at);
  }
  ThreadPool pool(std::clamp<size_t>(requests.size(), 1, kRequestsAtOnce));
  std::vector<Buffer<char>> buffers(pool.size());
  pool.run(requests.size(), [&](size_t task, size_t thread) {
    const auto [file, at] = requests[task];
    Buffer<char>& bytes = buffers[thread];
    bytes.resize(std::min(kRequestBytes, file->object.size - at));
    open_contents(file->object)->read_at(at, bytes);
    File(folder / file->name, O_WRONLY).write_at(at, bytes_of(bytes));
  });
  pool.run(files.size(), [&](size_t task, size_t /*thread*/) {
    open_contents(files[task].object)->check_unchanged();
  });
}

void upload(const fs::path& file, const std::string& uri) {
  store_of(uri).write(uri, *open_contents(stat_file(file)));
}

void write_to(const std::string& uri, const std::function<void(const fs::path&)>& write) {
  if (!is_remote(uri)) return write(plain_path(uri));
  if (uri.ends_with('/')) throw Error(Location{uri}, "expected the name of a file, not a folder");
  (void)find_file(uri);  // So that wrong credentials show before the work, not after it.
  const TemporaryFolder folder;
  const fs::path file = folder.path() / fs::path(uri).filename();
  write(file);
  upload(file, uri);
}

LocalModel::LocalModel(const std::string& uri, Part part) : path_(plain_path(uri)) {
  if (!is_remote(uri)) return;
  std::vector<RemoteFile> files = list_remote(uri);
  if (files.empty()) throw Error("there is no such file or folder as {}", printable(uri));
  const auto has = [&](std::string_view name) {
    return std::ranges::contains(files, name, &RemoteFile::name);
  };
  const bool is_model_dir = has("run.json") || has("best/manifest.json");
  const bool is_bundle = is_model_dir || has("manifest.json");
  std::erase_if(files, [&](const RemoteFile& file) {
    if (part == Part::kManifest && is_bundle && !file.name.ends_with(".json")) return true;
    return is_model_dir && file.name != "run.json" && !file.name.starts_with("best/") &&
           (part != Part::kAll || !file.name.starts_with("checkpoints/"));
  });
  path_ = folder_.emplace().path();
  download(files, path_);
  if (files.size() == 1 && files[0].object.path == uri) path_ /= files[0].name;
}

}  // namespace fitmill
