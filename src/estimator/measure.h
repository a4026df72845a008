#pragma once

#include "fitmill/models/heads.h"

namespace fitmill {

/// Each head's metrics, named by its label if there are several, and their joint `loss`.
Metrics measure_heads(std::span<const Labels> labels, const Heads& heads,
                      std::span<const Outcomes> outcomes);

}  // namespace fitmill
