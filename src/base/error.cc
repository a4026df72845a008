#include "fitmill/base/error.h"

#include <cerrno>
#include <system_error>

#include "fitmill/base/text.h"

namespace fitmill {

Error Error::from_errno(std::string_view action, const std::string& path) {
  const int code = errno;
  Error error(Location{path}, "cannot {}: {}", action, std::generic_category().message(code));
  error.is_failure_ = code != ENOENT && code != EACCES && code != ENOTDIR && code != EISDIR;
  return error;
}

Error Error::at(const Location& where) const {
  Error placed = *this;
  placed.text_.insert(0, prefix(where));
  return placed;
}

std::string Error::prefix(const Location& where) {
  if (where.line == 0) return printable(where.path) + ": ";
  return fmt::format("{}:{}: ", printable(where.path), where.line);
}

}  // namespace fitmill
