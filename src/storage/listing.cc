#include "fitmill/storage/listing.h"

#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "fitmill/base/error.h"
#include "fitmill/base/file.h"
#include "fitmill/base/text.h"
#include "fitmill/storage/contents.h"
#include "fitmill/storage/memory_file.h"
#include "fitmill/storage/uri.h"
#include "storage/object_store.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;

// Such as _SUCCESS, .part-0.crc and hour=1_$folder$, which Spark and Hadoop leave beside their
// output.
bool is_marker(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name.starts_with('_') || name.ends_with("_$folder$");
}

FileInfo info_of(const std::string& path, const struct stat& status) {
  return {.path = path,
          .size = static_cast<uint64_t>(status.st_size),
          .modified_ns = nanoseconds(status.st_mtim),
          .device = status.st_dev,
          .inode = status.st_ino,
          .is_pipe = !S_ISREG(status.st_mode)};
}

FileInfo standard_input() {
  struct stat status{};
  if (fstat(STDIN_FILENO, &status) != 0) throw Error::from_errno("read", kStandardInput);
  if (isatty(STDIN_FILENO) != 0)
    throw Error("the data is `-`, and nothing is piped in").with_hint("name a file, or pipe one");
  FileInfo info = info_of(kStandardInput, status);
  info.is_pipe = true;
  return info;
}

void add_path(const fs::path& path, std::vector<FileInfo>& files) {
  if (!fs::is_directory(path)) return files.push_back(stat_file(path));
  std::error_code error;
  std::vector<fs::path> entries(fs::directory_iterator(path, error), {});
  if (error) throw Error(Location{path}, "cannot list the folder: {}", error.message());
  std::ranges::sort(entries);
  for (const fs::path& entry : entries) {
    if (!is_marker(entry)) add_path(entry, files);
  }
}

void add_matches(const std::string& pattern, std::vector<FileInfo>& files) {
  glob_t matches{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&matches, globfree);
  glob(pattern.c_str(), GLOB_BRACE | GLOB_NOSORT, nullptr, &matches);
  std::vector<fs::path> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  std::ranges::sort(paths);
  for (const fs::path& path : paths) {
    if (!is_marker(path) || is_marker(pattern)) add_path(path, files);
  }
}

// Whether `name`, or a folder that holds it, matches `pattern`, as it would on a disk.
bool is_selected(const fs::path& name, const fs::path& pattern) {
  auto part = name.begin();
  for (const fs::path& wanted : pattern) {
    if (wanted.empty()) continue;
    if (part == name.end() || fnmatch(wanted.c_str(), part->c_str(), 0) != 0 ||
        (is_marker(*part) && !is_marker(wanted)))
      return false;
    ++part;
  }
  return std::none_of(part, name.end(), is_marker);
}

void add_objects(const std::string& uri, std::vector<FileInfo>& files) {
  if (auto object = uri.ends_with('/') ? std::nullopt : find_file(uri))
    return files.push_back(std::move(*object));
  const size_t wildcard = uri.find_first_of("*?[");
  const std::string folder =
      below(wildcard == std::string::npos ? uri : uri.substr(0, uri.rfind('/', wildcard)), "");
  const fs::path pattern = wildcard == std::string::npos ? "" : uri.substr(folder.size());
  for (FileInfo& object : list_objects(folder)) {
    if (is_selected(object.path.substr(folder.size()), pattern)) files.push_back(std::move(object));
  }
}

// A marker vouches for all that is below its folder, as Spark's does for its partitions.
void require_success(std::span<const FileInfo> files) {
  std::map<std::string, bool> has_marker;
  const auto is_marked = [&](const std::string& folder) {
    const auto [entry, is_new] = has_marker.try_emplace(folder);
    if (is_new) entry->second = find_file(below(folder, "_SUCCESS")).has_value();
    return entry->second;
  };
  for (const FileInfo& file : files) {
    if (file.copy) continue;
    const fs::path own =
        fs::path(is_remote(file.path) ? file.path : fs::absolute(file.path).string()).parent_path();
    fs::path folder = own;
    while (!is_marked(folder) && folder.filename().string().contains('='))
      folder = folder.parent_path();
    if (is_marked(folder)) continue;
    throw Error(Location{own}, "there is no _SUCCESS here, and data.require_success is set")
        .with_hint("wait until the job that writes this folder has finished");
  }
}

}  // namespace

FileInfo stat_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw Error::from_errno("open", path);
  if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
    throw Error(Location{path}, "this is not an ordinary file or a pipe");
  return info_of(path, status);
}

std::optional<FileInfo> find_file(const std::string& uri) {
  if (is_remote(uri)) return store_of(uri).find(uri);
  if (std::error_code absent; !fs::is_regular_file(uri, absent)) return std::nullopt;
  return stat_file(uri);
}

std::vector<FileInfo> list_files(std::span<const std::string> inputs, Marker marker) {
  if (inputs.empty()) throw Error("no data was given");
  std::vector<FileInfo> files;
  for (const std::string& input : inputs) {
    const size_t before = files.size();
    if (input == "-") {
      files.push_back(standard_input());
    } else if (auto in_memory = MemoryFile::find(input)) {
      files.push_back(std::move(*in_memory));
    } else if (is_remote(input)) {
      add_objects(input, files);
    } else if (std::error_code ignored; fs::exists(plain_path(input), ignored)) {
      add_path(plain_path(input), files);
    } else {
      add_matches(plain_path(input), files);
    }
    if (files.size() == before) throw Error(Location{input}, "no file matches this input");
  }

  std::map<std::tuple<uint64_t, uint64_t, std::string_view>, const FileInfo*> seen;
  for (const FileInfo& file : files) {
    const std::string_view name = file.inode == 0 ? std::string_view(file.path) : "";
    const auto [first, is_new] = seen.try_emplace({file.device, file.inode, name}, &file);
    if (!is_new) {
      throw Error(Location{file.path}, "this file is given twice, the first time as {}",
                  quote(first->second->path));
    }
  }
  if (marker == Marker::kSuccess) require_success(files);
  return files;
}

void refuse_to_replace(std::span<const FileInfo> inputs, const std::string& output) {
  const auto old = find_file(is_remote(output) ? output : plain_path(output));
  if (old &&
      std::ranges::any_of(inputs, [&](const FileInfo& file) { return file.is_same_file(*old); }))
    throw Error(Location{output}, "the output would replace one of the input files");
}

bool have_same_contents(const FileInfo& a, const FileInfo& b) {
  if (a.is_same_file(b)) return true;
  if (a.size != b.size || a.is_pipe || b.is_pipe) return false;
  const auto first = open_contents(a);
  const auto second = open_contents(b);
  std::string left;
  std::string right;
  for (uint64_t at = 0; at < a.size && left == right; at += left.size()) {
    left.resize(std::min(a.size - at, std::clamp<uint64_t>(at, 1 << 16, 1 << 23)));
    right.resize(left.size());
    first->read_at(at, left);
    second->read_at(at, right);
  }
  return left == right;
}

}  // namespace fitmill
