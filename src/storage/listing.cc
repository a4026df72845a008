#include "fitmill/storage/listing.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>

#include "fitmill/base/error.h"
#include "fitmill/base/file.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;

// Such as _SUCCESS and .part-0.crc, which Spark and Hadoop leave beside their output.
bool is_marker(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name.starts_with('_');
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

}  // namespace

FileInfo stat_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw Error::from_errno("open", path);
  if (!S_ISREG(status.st_mode)) {
    throw Error(Location{path}, "this is not an ordinary file")
        .with_hint("data is read more than once, so save it to a file first");
  }
  return {.path = path,
          .size = static_cast<uint64_t>(status.st_size),
          .modified_ns = nanoseconds(status.st_mtim),

          .device = status.st_dev,
          .inode = status.st_ino};
}

std::vector<FileInfo> list_files(std::span<const std::string> inputs) {
  if (inputs.empty()) throw Error("no data was given");
  std::vector<FileInfo> files;
  for (const std::string& input : inputs) {
    const size_t before = files.size();
    if (std::error_code ignored; fs::exists(input, ignored)) {
      add_path(input, files);
    } else if (input.find("://") != std::string::npos) {
      throw Error(Location{input}, "only local paths can be read");
    } else {
      add_matches(input, files);
    }
    if (files.size() == before) throw Error(Location{input}, "no file matches this input");
  }

  std::map<std::pair<uint64_t, uint64_t>, const FileInfo*> seen;
  for (const FileInfo& file : files) {
    const auto [first, is_new] = seen.try_emplace({file.device, file.inode}, &file);
    if (!is_new) {
      throw Error(Location{file.path}, "this file is given twice, the first time as {}",
                  quote(first->second->path));
    }
  }
  return files;
}

bool have_same_contents(const FileInfo& a, const FileInfo& b) {
  if (a.size != b.size) return false;
  if (a.is_same_file(b)) return true;
  const File first(a.path);
  const File second(b.path);
  std::string left;
  std::string right;
  for (uint64_t at = 0; at < a.size && left == right; at += left.size()) {
    left.resize(std::min<uint64_t>(a.size - at, uint64_t{1} << 16));
    right.resize(left.size());
    first.read_at(at, left);
    second.read_at(at, right);
  }
  return left == right;
}

}  // namespace fitmill
