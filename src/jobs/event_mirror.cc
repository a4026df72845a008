#include "jobs/event_mirror.h"

#include <fcntl.h>

#include <array>

#include "fitmill/base/error.h"
#include "fitmill/base/file.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// A record is its length in 8 bytes, a checksum, its contents, and another checksum.
constexpr uint64_t kFraming = 16;
constexpr uint64_t kLargestRecord = uint64_t{1} << 31;

}  // namespace

// The job may be deleting files meanwhile. Whatever is missed now is found the next time.
void EventMirror::update(const std::string& name, const fs::path& source) {
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(source, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    const std::string file = entry->path().filename();
    // A host's `input` is the user's data.
    if (file.starts_with('.') || (file == "input" && entry.depth() == 1)) {
      entry.disable_recursion_pending();
    } else if (std::error_code gone; file.contains("tfevents") && entry->is_regular_file(gone)) {
      try {
        update_file(entry->path(), folder_ / name / entry->path().lexically_relative(source));
      } catch (const Error&) {
        if (fs::exists(entry->path())) throw;
      }
    }
  }
}

void EventMirror::update_file(const fs::path& source, const fs::path& target) {
  uint64_t& copied = copied_[target];
  const File from(source);
  const uint64_t size = from.size();
  if (size < copied + kFraming) return;
  make_folder(target.parent_path());
  const File to(target, O_WRONLY | O_CREAT);
  for (std::string record; copied + kFraming <= size; copied += record.size()) {
    std::array<uint64_t, 1> length{};
    from.read_at(copied, writable_bytes_of(length));
    if (length[0] == 0 || length[0] > std::min(kLargestRecord, size - copied - kFraming)) return;
    record.resize(length[0] + kFraming);
    from.read_at(copied, record);
    to.write_at(copied, record);
  }
}

}  // namespace fitmill::jobs
