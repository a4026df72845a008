// Prints how long it takes to get from files to encoded batches, with nothing cached: to open and
// scan or decode them, fit an encoding to a sample, and encode every row. Best of three.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "estimator/survey.h"
#include "fitmill/base/progress.h"
#include "fitmill/data/dataset.h"

namespace fitmill {
namespace {

uint64_t encode_all(const std::vector<std::string>& data, const RunConfig& config,
                    ThreadPool& pool) {
  const Survey found = survey(list_files(data), config, /*holds_out=*/false, nullptr, pool);
  const Encoder encoder(found.features.encoding);
  Dataset dataset(found.source, encoder, encoder.encoding().targets, pool.size());
  std::vector<Batch> batches(pool.size());
  pool.run(found.source.chunks().size(),
           [&](size_t chunk, size_t thread) { dataset.read(chunk, thread, batches[thread]); });
  return found.source.row_count();
}

}  // namespace
}  // namespace fitmill

// fitmill-read DATA [LABEL]
int main(int count, char** arguments) {
  fitmill::RunConfig config;
  config.data.label.assign(arguments + 2, arguments + count);
  fitmill::ThreadPool pool;
  uint64_t rows = 0;
  double best = INFINITY;
  for (int run = 0; run < 3; ++run) {
    const fitmill::Stopwatch clock;
    rows = fitmill::encode_all({arguments[1]}, config, pool);
    best = std::min(best, clock.seconds());
  }
  fmt::println(R"({{"rows": {}, "seconds": {}}})", rows, best);
}
