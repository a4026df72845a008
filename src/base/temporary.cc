#include "fitmill/base/temporary.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "fitmill/base/error.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "fitmill-temporary-";

void remove_abandoned() {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(temporary_root(), ignored)) {
    struct stat status{};
    if (!entry.path().filename().string().starts_with(kPrefix) ||
        lstat(entry.path().c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != geteuid())
      continue;
    try {
      // One that is empty may be so new that it is not locked yet.
      if (!fs::is_empty(entry.path(), ignored) && File(entry.path()).try_lock())
        fs::remove_all(entry.path(), ignored);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has gone meanwhile.
    }
  }
}

}  // namespace

fs::path temporary_root() {
  const char* const given = secure_getenv("TMPDIR");
  return fs::absolute(given != nullptr && *given != '\0' ? given : "/var/tmp");
}

TemporaryFolder::TemporaryFolder() {
  remove_abandoned();
  std::string name = temporary_root() / fmt::format("{}XXXXXX", kPrefix);
  if (mkdtemp(name.data()) == nullptr) {
    throw Error::from_errno("make a folder here", temporary_root())
        .with_hint("set TMPDIR to a folder with room");
  }
  path_ = name;
  (void)lock_.emplace(path_).try_lock();
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace fitmill
