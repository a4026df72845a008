#pragma once

#include "data/records/framing.h"

namespace fitmill {

/// Whether text starts as a JSON object does, or a list of them.
bool starts_json(std::string_view head);

/// A JSON object on each line. The members of an inner object are columns such as `user.age`.
Framing json_lines_framing();

}  // namespace fitmill
