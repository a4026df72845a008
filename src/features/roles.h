#pragma once

#include <string_view>

#include "features/profile.h"

namespace fitmill {

struct Verdict {
  Role role;
  std::string_view reason;
};

/// The role that a column's name and values suggest.
Verdict infer_role(std::string_view name, const Profile& profile, const Sample& sample);

bool gives_label_away(const Profile& profile, Role role, const Sample& sample);

}  // namespace fitmill
