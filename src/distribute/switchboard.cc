#include "distribute/switchboard.h"

#include <algorithm>
#include <thread>

#include "fitmill/base/signals.h"

namespace fitmill::distribute {

Switchboard::Switchboard(Cluster cluster, Patience patience)
    : cluster_(std::move(cluster)), patience_(patience), callers_(cluster_.workers.size() + 1) {}

void Switchboard::serve(const Handler& handler) {
  const std::shared_ptr<void> listener =
      load_rpc().listen(cluster_.listening_address(), cluster_.token,
                        [&](const std::string& bytes) { return answer(bytes, handler); });
  watch();
}

void Switchboard::watch() {
  const std::chrono::duration<double> beat(kBeatSeconds);
  const auto is_over = [&] {
    return !failure_.empty() || std::ranges::all_of(callers_, [&](const Caller& caller) {
      return caller.has_left ||
             (&caller == &callers_.back() && !caller.has_come && !cluster_.lists_evaluator);
    });
  };
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, beat, is_over)) {
    for (size_t rank = 0; rank < callers_.size(); ++rank) {
      Caller& caller = callers_[rank];
      const bool is_expected =
          caller.has_come || rank < cluster_.workers.size() || cluster_.lists_evaluator;
      const double seconds = caller.has_come ? patience_.later : patience_.at_start;
      if (caller.has_left || !is_expected || ++caller.missed_beats * kBeatSeconds <= seconds)
        continue;
      fail(fmt::format("{} has heard nothing from {} for {:g} s: {}",
                       cluster_.name_of_server(cluster_.index), cluster_.name_of_rank(rank),
                       seconds,
                       caller.has_come ? "it has died or frozen, or the link is cut"
                                       : "it has not started, or cannot connect"));
    }
  }
  if (failure_.empty()) return;
  // So that each worker's next beat is told why.
  lock.unlock();
  std::this_thread::sleep_for(4 * beat);
  throw Error("{}", failure_).as_failure();
}

void Switchboard::fail(std::string reason) {
  if (failure_.empty()) failure_ = std::move(reason);
  changed_.notify_all();
}

void Switchboard::await(std::unique_lock<std::mutex>& lock,
                        const std::function<bool()>& condition) {
  changed_.wait(lock, [&] { return !failure_.empty() || condition(); });
  if (!failure_.empty()) throw Error("{}", failure_);
}

std::string Switchboard::answer(const std::string& bytes, const Handler& handler) try {
  Unpacker request(bytes);
  const auto call = request.one<Call>();
  const auto rank = request.one<uint64_t>();
  if (rank >= callers_.size()) throw Error("the processes have been told of different clusters");
  return call < Call::kConfigure ? answer_own(call, rank, request) : handler(call, rank, request);
} catch (const std::exception& error) {
  const std::scoped_lock lock(mutex_);
  fail(fmt::format("{} has failed: {}", cluster_.name_of_server(cluster_.index), error.what()));
  throw Error("{}", failure_);
}

std::string Switchboard::answer_own(Call call, size_t rank, Unpacker& request) {
  std::unique_lock lock(mutex_);
  if (call == Call::kFail) fail(std::string(request.text()));
  if (!failure_.empty()) throw Error("{}", failure_);
  Caller& caller = callers_[rank];
  if (call == Call::kBeat) {
    caller.has_come = true;
    caller.missed_beats = 0;
    return Packer().add_one(Pulse{callers_.back().has_come, DeferredSignals::pending()}).take();
  }
  if (call == Call::kCollect) {
    std::deque<std::string>& queue = mail_[{request.one<uint64_t>(), rank}];
    // An evaluator that came too late to be given work is told so by an empty message.
    await(lock, [&] { return !queue.empty() || (rank > 0 && callers_[0].has_left); });
    if (queue.empty()) return "";
    std::string message = std::move(queue.front());
    queue.pop_front();
    return message;
  }
  while (call == Call::kPost && !request.is_done()) {
    std::deque<std::string>& queue = mail_[{rank, request.one<uint64_t>()}];
    queue.emplace_back(request.text());
  }
  caller.has_left |= call == Call::kLeave;
  changed_.notify_all();
  return "";
}

void Switchboard::note_progress(size_t rank, uint64_t step) {
  const std::scoped_lock lock(mutex_);
  callers_[rank].progress = step;
  changed_.notify_all();
}

void Switchboard::await_progress(uint64_t step) {
  std::unique_lock lock(mutex_);
  await(lock, [&] {
    return std::ranges::all_of(std::span(callers_).first(cluster_.workers.size()),
                               [&](const Caller& caller) { return caller.progress >= step; });
  });
}

}  // namespace fitmill::distribute
