#include "jobs/tree.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>

#include "fitmill/base/descriptor.h"
#include "fitmill/base/file.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// A folder's device and inode.
using Identity = std::pair<dev_t, ino_t>;

void add_folder(Tree& tree, const fs::path& folder, const std::string& name,
                const Tree::Filter& skip, std::vector<Identity>& above) {
  struct stat status{};
  checked(stat(folder.c_str(), &status), "open", folder);
  const Identity identity{status.st_dev, status.st_ino};
  if (!above.empty() && above.back().first != identity.first) tree.is_plain = false;
  if (std::ranges::contains(above, identity)) return;

  std::error_code error;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
  if (error == std::errc::permission_denied && !above.empty())
    return tree.unreadable.push_back(folder);
  if (error) throw Error(Location{folder}, "cannot list the folder: {}", error.message());
  std::ranges::sort(entries, {}, [](const auto& entry) -> auto& { return entry.path().native(); });

  if (!name.empty()) tree.folders.push_back(name);
  above.push_back(identity);
  for (const fs::directory_entry& entry : entries) {
    const bool is_skipped = skip && skip(entry);
    if (is_skipped || entry.is_symlink()) tree.is_plain = false;
    if (is_skipped) continue;
    std::string inner = (name.empty() ? "" : name + "/") + entry.path().filename().native();
    if (entry.is_directory(error)) {
      add_folder(tree, entry.path(), inner, skip, above);
    } else if (entry.is_regular_file(error)) {
      tree.files.push_back({std::move(inner), entry.path()});
    } else if (!entry.exists(error)) {
      tree.unreadable.push_back(entry.path());
    }
  }
  above.pop_back();
}

}  // namespace

void Tree::add(const fs::path& source, const std::string& name, const Filter& skip) {
  if (std::vector<Identity> above; fs::is_directory(source))
    return add_folder(*this, source, name, skip, above);
  files.push_back({name, source});
  is_plain = false;
}

void Tree::populate(const fs::path& top,
                    const std::function<void(const fs::path&, const fs::path&)>& place) const {
  make_folder(top);
  for (const std::string& folder : folders) make_folder(top / folder);
  for (const File& file : files) place(file.source, top / file.name);
}

uint64_t Tree::bytes() const {
  uint64_t total = 0;
  for (const File& file : files) total += fs::file_size(file.source);
  return total;
}

void clone_file(const fs::path& source, const fs::path& target) {
  const Descriptor from(source, O_RDONLY);
  if (const Descriptor to(target, O_WRONLY | O_CREAT | O_EXCL);
      ioctl(to.number(), FICLONE, from.number()) != 0) {
    if (std::error_code error;
        !fs::copy_file(source, target, fs::copy_options::overwrite_existing, error))
      throw Error(Location{source}, "cannot copy: {}", error.message()).as_failure();
  }
  fs::permissions(target,
                  (fs::status(source).permissions() & fs::perms::all) | fs::perms::owner_write);
}

void remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error) return;
  const auto open_up = [](const fs::directory_entry& entry) {
    if (!entry.is_symlink() && entry.is_directory()) chmod(entry.path().c_str(), S_IRWXU);
  };
  open_up(fs::directory_entry(path));
  for (const auto& entry : fs::recursive_directory_iterator(path)) open_up(entry);
  fs::remove_all(path);
}

}  // namespace fitmill::jobs
