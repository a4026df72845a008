#include "fitmill/storage/spool.h"

#include "fitmill/base/thread_pool.h"
#include "support.h"

namespace fitmill {
namespace {

TEST(Spool, KeepsWhatThreadsAddAcrossTheBorderOfMemoryAndDisk) {
  Spool spool;
  ThreadPool pool(3);
  const auto piece = [](size_t number) { return std::string(3'000'001, 'a' + number % 26); };
  std::vector<uint64_t> offsets(50);
  pool.run(offsets.size(),
           [&](size_t task, size_t /*thread*/) { offsets[task] = spool.append(piece(task)); });
  pool.run(offsets.size(), [&](size_t task, size_t /*thread*/) {
    std::string bytes = piece(task + 1);
    spool.read_at(offsets[task], bytes);
    EXPECT_TRUE(bytes == piece(task)) << task;
  });
}

}  // namespace
}  // namespace fitmill
