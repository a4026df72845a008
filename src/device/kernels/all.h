#pragma once

#include <variant>

#include "device/kernels/dots.h"
#include "device/kernels/layers.h"
#include "device/kernels/loss.h"
#include "device/kernels/rows.h"

namespace fitmill::device {

using Kernel = std::variant<AddToLeaders, ClaimRows, CountUnseen, Dropout, EndStep, Factorize,
                            FactorizeBackward, FindRows, HeadLoss, IndexKeys, Logit, LogitBackward,
                            PairwiseDots, PairwiseDotsBackward, PassGradients, Pool, PoolBackward,
                            ReadClaims, ReadRows, StampRows, UpdateParameters, UpdateRows>;

}  // namespace fitmill::device
