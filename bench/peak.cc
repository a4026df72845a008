// Prints the machine's fp32 limit: every core doing nothing but multiply-adds, best of several
// runs.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "fitmill/base/progress.h"
#include "fitmill/base/thread_pool.h"
#include "fitmill/kernels/matmul.h"

int main() {
  fitmill::ThreadPool pool;
  std::vector<double> operations(pool.size());
  double best = 0;
  for (int run = 0; run < 8; ++run) {
    const fitmill::Stopwatch clock;
    pool.run(pool.size(), [&](size_t task, size_t /*thread*/) {
      operations[task] = fitmill::kernels::saturate_multipliers(100'000'000);
    });
    best = std::max(best, std::reduce(operations.begin(), operations.end()) / clock.seconds());
  }
  fmt::println(R"({{"threads": {}, "gflops": {:.1f}}})", pool.size(), best / 1e9);
}
