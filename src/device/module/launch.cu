#include "device/module/launch.h"

namespace fitmill::device {
namespace {

constexpr int kThreads = 256;

template <class Cell>
__global__ __launch_bounds__(kThreads) void run_cells(const __grid_constant__ Cell cell,
                                                      uint64_t count, uint32_t columns) {
  const uint64_t i = uint64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < count) cell(i / columns, i % columns);
}

}  // namespace

cudaError_t launch(const Kernel& kernel, cudaStream_t stream) {
  std::visit(
      [&](const auto& cell) {
        const Grid grid = cell.grid();
        const uint32_t columns = grid.columns == Grid::kTeam ? kTeamSize : grid.columns;
        const uint64_t count = grid.rows * columns;
        if (count > 0)
          run_cells<<<(count + kThreads - 1) / kThreads, kThreads, 0, stream>>>(cell, count,
                                                                                columns);
      },
      kernel);
  return cudaGetLastError();
}

}  // namespace fitmill::device
