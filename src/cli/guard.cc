#include "cli/guard.h"

#include <cstdio>
#include <filesystem>

#include "fitmill/base/error.h"

namespace fitmill::cli {
namespace {

int report(const char* message, int status) {
  (void)std::fprintf(stderr, "error: %s\n", message);
  return status;
}

}  // namespace

int guard(const std::function<int()>& body) noexcept {
  try {
    const int status = body();
    if (std::fflush(stdout) != 0) throw Error::from_errno("write", "standard output");
    return status;
  } catch (const Error& error) {
    return report(error.what(), error.is_failure() ? kFailure : kBadCall);
  } catch (const std::bad_alloc&) {
    return report("out of memory", kFailure);
  } catch (const std::exception& error) {
    return report(error.what(), kFailure);
  }
}

}  // namespace fitmill::cli
