#include "fitmill/base/thread_pool.h"

#include "fitmill/base/error.h"
#include "support.h"

namespace fitmill {
namespace {

TEST(ThreadPool, RunsEachTaskOnceAndNeverTwoOnOneThreadNumber) {
  for (const size_t threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    std::vector<std::atomic<int>> busy(threads);
    for (size_t round = 0; round < 2000; ++round) {
      std::vector<int> runs(round % 23);
      pool.run(runs.size(), [&](size_t task, size_t thread) {
        EXPECT_EQ(++busy.at(thread), 1);
        ++runs[task];
        --busy[thread];
      });
      ASSERT_THAT(runs, testing::Each(1));
    }
  }
}

TEST(ThreadPool, RunsTasksAtTheSameTime) {
  ThreadPool pool(3);
  std::atomic<int> arrived = 0;
  pool.run(3, [&](size_t, size_t) {
    ++arrived;
    while (arrived < 3) std::this_thread::yield();
  });
  EXPECT_EQ(arrived, 3);
}

TEST(ThreadPool, RethrowsTheLowestTasksErrorAndStaysUsable) {
  ThreadPool pool(4);
  const auto fail_from_17 = [](size_t task, size_t) {
    if (task >= 17) throw Error("task {}", task);
  };
  for (int round = 0; round < 50; ++round)
    EXPECT_EQ(error_of([&] { pool.run(100, fail_from_17); }), "task 17");
  EXPECT_EQ(error_of([&] { pool.run(17, fail_from_17); }), "no error");
}

}  // namespace
}  // namespace fitmill
