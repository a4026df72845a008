#pragma once

#include <nlohmann/json_fwd.hpp>

#include "fitmill/features/encoder.h"
#include "fitmill/models/network.h"

namespace fitmill {

/// Made-up rows, with the scores that the network gives them. They hold none of the user's data.
nlohmann::json make_probes(const Encoder& encoder, const Network& network);

/// Throws unless the rows still score as they did.
void replay_probes(const nlohmann::json& probes, const Encoder& encoder, const Network& network);

}  // namespace fitmill
