#pragma once

#include <cuda_runtime_api.h>

#include "device/kernels/all.h"

namespace fitmill::device {

cudaError_t launch(const Kernel& kernel, cudaStream_t stream);

}  // namespace fitmill::device
