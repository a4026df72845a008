#include "jobs/endpoints/gentle_files.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include <thread>

#include "fitmill/base/descriptor.h"
#include "jobs/tree.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

constexpr size_t kPiece = size_t{256} << 10;

void give_way() { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

}  // namespace

void copy_gently(const fs::path& source, const fs::path& target) {
  if (fs::file_size(source) <= kPiece) return clone_file(source, target);
  const Descriptor from(source, O_RDONLY);
  const Descriptor to(target, O_WRONLY | O_CREAT | O_EXCL);
  if (ioctl(to.number(), FICLONE, from.number()) == 0) return;
  while (checked(sendfile(to.number(), from.number(), nullptr, kPiece), "copy", source) > 0)
    give_way();
}

void remove_gently(const fs::path& folder) {
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_symlink() || !entry.is_regular_file() || entry.hard_link_count() > 1) continue;
    for (uint64_t size = entry.file_size();
         size > 4 * kPiece && truncate(entry.path().c_str(), size) == 0; size -= 4 * kPiece)
      give_way();
  }
  remove_tree(folder);
}

}  // namespace fitmill::jobs
