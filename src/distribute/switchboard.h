#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "distribute/cluster.h"
#include "distribute/rpc.h"
#include "distribute/team.h"
#include "distribute/wire.h"

namespace fitmill::distribute {

/// The part of a parameter server that knows nothing of models. It passes messages between the
/// workers, and sees to it that they all end together.
class Switchboard {
 public:
  /// Answers the calls from `Call::kConfigure` on. It runs on several threads at once.
  using Handler = std::function<std::string(Call call, size_t rank, Unpacker& request)>;

  Switchboard(Cluster cluster, Patience patience);

  /// Returns when all workers have left. Throws if one fails or falls silent, or `handler` throws.
  void serve(const Handler& handler);

  /// For the handler: notes that a worker has taken all steps before `step`.
  void note_progress(size_t rank, uint64_t step);
  /// For the handler: returns once all workers have.
  void await_progress(uint64_t step);

 private:
  struct Caller {
    bool has_come = false;
    bool has_left = false;
    int64_t missed_beats = 0;
    uint64_t progress = 0;
  };

  std::string answer(const std::string& bytes, const Handler& handler);
  std::string answer_own(Call call, size_t rank, Unpacker& request);
  void watch();
  void fail(std::string reason);
  void await(std::unique_lock<std::mutex>& lock, const std::function<bool()>& condition);

  Cluster cluster_;
  Patience patience_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// The workers, and then an evaluator.
  std::vector<Caller> callers_;
  /// By sender and receiver.
  std::map<std::pair<size_t, size_t>, std::deque<std::string>> mail_;
  std::string failure_;
};

}  // namespace fitmill::distribute
