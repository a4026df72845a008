#include "cli/commands.h"

#include <algorithm>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"

namespace fitmill::cli {

void check_command(const std::string& given, std::span<const std::string> names,
                   const char* parent) {
  if (std::ranges::contains(names, given)) return;
  const auto close = nearest(given, names);
  throw Error("unknown command {}", quote(given))
      .with_hint("{}", close ? fmt::format("did you mean {}?", *close)
                             : fmt::format("`{} --help` lists them", parent));
}

}  // namespace fitmill::cli
