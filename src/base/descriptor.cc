#include "fitmill/base/descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <array>

namespace fitmill {

Descriptor::Descriptor(const std::filesystem::path& path, int flags)
    : number_(checked(open(path.c_str(), flags | O_CLOEXEC, 0666), "open", path)) {}

Descriptor Descriptor::in_memory(std::string_view contents) {
  Descriptor file(checked(memfd_create("fitmill", MFD_CLOEXEC), "make a file", "memory"));
  if (!write_all(file.number_, contents)) throw Error::from_errno("write", "memory");
  lseek(file.number_, 0, SEEK_SET);
  return file;
}

std::filesystem::path Descriptor::path() const { return fmt::format("/proc/self/fd/{}", number_); }

Pipe::Pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "open", "a pipe");
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

}  // namespace fitmill
