// A Team on MPI's world. MPI has no time-out, so its ranks also send each other heartbeats.

#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <thread>

#include "distribute/mpi_team.h"
#include "fitmill/base/error.h"
#include "fitmill/base/module.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/text.h"

namespace fitmill::distribute {
namespace {

using namespace std::chrono_literals;

constexpr int kData = 0;
// An empty one is a heartbeat, and any other says why its rank has failed.
constexpr int kNews = 1;
constexpr double kBeatSeconds = 0.25;

// Ends the process, unless it is destroyed in time. This is for MPI's calls that cannot be polled.
class Deadline {
 public:
  Deadline(double seconds, const char* message, int status)
      : watcher_([=](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds),
                                                 [] { return false; });
          if (stop.stop_requested()) return;
          fmt::println(stderr, "{} in {:g} s", message, seconds);
          (void)std::fflush(stdout);
          _exit(status);
        }) {}

 private:
  std::jthread watcher_;
};

// It stays so after a failure, when MPI_Finalize would wait for ever.
std::atomic<bool> is_in_use = false;

void end_mpi() {
  if (is_in_use) return;
  const Deadline deadline(30, "warning: the run is over, but MPI did not end", 0);
  MPI_Finalize();
}

// Unless the program has. MPI cannot be started twice, so it ends only with the process.
void start_mpi() {
  int was_started = 0;
  int level = 0;
  MPI_Initialized(&was_started);
  if (was_started == 0) {
    // As ranks end, MPI may write to a socket that a peer has closed, which must not kill this one.
    (void)std::signal(SIGPIPE, SIG_IGN);
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
    (void)std::atexit(end_mpi);
    (void)std::at_quick_exit(end_mpi);
  }
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_SERIALIZED) throw Error("MPI must be started with MPI_THREAD_SERIALIZED");
}

struct Place {
  std::array<char, 256> host{};
  cpu_set_t cores{};
};

class World final : public Team {
 public:
  explicit World(Patience patience) : patience_(patience) {
    const Deadline deadline(patience.at_start, "error: not all MPI ranks have started", 1);
    start_mpi();
    is_in_use = true;
    MPI_Comm_dup(MPI_COMM_WORLD, &world_);
    MPI_Comm_set_errhandler(world_, MPI_ERRORS_RETURN);
    int own_rank = 0;
    int count = 0;
    MPI_Comm_rank(world_, &own_rank);
    MPI_Comm_size(world_, &count);
    take_seat(own_rank, count);
    Place own;
    gethostname(own.host.data(), own.host.size() - 1);
    sched_getaffinity(0, sizeof(own.cores), &own.cores);
    places_.resize(count);
    MPI_Allgather(&own, sizeof(own), MPI_BYTE, places_.data(), sizeof(own), MPI_BYTE, world_);
    missed_beats_.resize(count);
    heart_ = std::jthread([this](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(20ms)) {
        if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) keep_in_touch();
      }
    });
  }

  [[nodiscard]] size_t neighbours() const override {
    const Place& own = places_[rank()];
    return std::ranges::count_if(places_, [&](const Place& other) {
      return other.host == own.host && CPU_EQUAL(&other.cores, &own.cores);
    });
  }

  [[nodiscard]] size_t seat_on_host() const override {
    return std::ranges::count(std::span(places_).first(rank()), places_[rank()].host, &Place::host);
  }

  void finish() override {
    const std::scoped_lock lock(mutex_);
    requests_.assign(1, MPI_REQUEST_NULL);
    MPI_Ibarrier(world_, requests_.data());
    await();
    is_over_ = true;
    is_in_use = false;
  }

  void fail(std::string_view reason) override {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(is_over_, true))
      tell_others(fmt::format("{} has failed: {}", name_of(rank()), reason));
  }

 private:
  [[nodiscard]] std::string name_of(size_t peer) const {
    return fmt::format("rank {} on {}", peer, printable(places_[peer].host.data()));
  }

  void transfer(std::span<const Message> outgoing, std::span<const Message> incoming) override {
    const std::scoped_lock lock(mutex_);
    if (!failure_.empty()) give_up();
    requests_.clear();
    for (const bool is_sending : {false, true}) {
      // Each starts with another peer, so that they do not all crowd one.
      for (size_t step = 1; step < size(); ++step) {
        const int peer = (rank() + step) % size();
        const Message& message = (is_sending ? outgoing : incoming)[peer];
        if (message.empty()) continue;
        MPI_Datatype type = type_of(message);
        MPI_Request& request = requests_.emplace_back(MPI_REQUEST_NULL);
        const int status = is_sending
                               ? MPI_Isend(MPI_BOTTOM, 1, type, peer, kData, world_, &request)
                               : MPI_Irecv(MPI_BOTTOM, 1, type, peer, kData, world_, &request);
        MPI_Type_free(&type);
        if (status != MPI_SUCCESS) is_link_broken_ = true;
      }
    }
    await();
  }

  static MPI_Datatype type_of(const Message& message) {
    constexpr size_t kLongestBlock = size_t{1} << 30;
    std::vector<int> lengths;
    std::vector<MPI_Aint> addresses;
    for (const std::span<char> piece : message) {
      for (size_t at = 0; at < piece.size(); at += kLongestBlock) {
        lengths.push_back(std::min(kLongestBlock, piece.size() - at));
        MPI_Get_address(&piece[at], &addresses.emplace_back());
      }
    }
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_hindexed(lengths.size(), lengths.data(), addresses.data(), MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
  }

  // After an error of MPI's it only goes on beating, until it can say which rank is missing.
  void await() {
    for (const Stopwatch clock; failure_.empty(); keep_in_touch()) {
      int is_done = 0;
      if (!is_link_broken_)
        is_link_broken_ = MPI_Testall(requests_.size(), requests_.data(), &is_done,
                                      MPI_STATUSES_IGNORE) != MPI_SUCCESS;
      if (is_done != 0 && !is_link_broken_) return;
      const double seconds = clock.seconds();
      if (is_link_broken_ && seconds > patience_.later + 1)
        tell_others("MPI could not pass a message");
      seconds > 0.05 ? std::this_thread::sleep_for(100us) : std::this_thread::yield();
    }
    give_up();
  }

  [[noreturn]] void give_up() {
    // A launcher blames the first rank to end, which should be the one at fault.
    if (!std::exchange(is_over_, true)) std::this_thread::sleep_for(500ms);
    throw Error("{}", failure_).as_failure();
  }

  // Silence is counted in beats, so that a job which was suspended as a whole carries on.
  void keep_in_touch() {
    if (is_over_ || !failure_.empty() || since_beat_.seconds() < kBeatSeconds) return;
    since_beat_ = {};
    send_news("");
    read_news();
    for (size_t peer = 0; peer < size() && failure_.empty(); ++peer) {
      if (peer == rank() || ++missed_beats_[peer] * kBeatSeconds <= patience_.later) continue;
      tell_others(fmt::format(
          "{} has heard nothing from {} for {:g} s: it has died or frozen, or the link is cut",
          name_of(rank()), name_of(peer), patience_.later));
    }
  }

  void send_news(std::string_view text) const {
    for (size_t peer = 0; peer < size(); ++peer) {
      MPI_Request request = MPI_REQUEST_NULL;
      if (peer != rank() && MPI_Isend(text.data(), text.size(), MPI_BYTE, peer, kNews, world_,
                                      &request) == MPI_SUCCESS)
        MPI_Request_free(&request);
    }
  }

  // A probe sees only what an earlier call has taken off the network, so one miss is not the end.
  void read_news() {
    for (int misses = 0; misses < 4 && failure_.empty();) {
      int has_news = 0;
      MPI_Status status;
      if (MPI_Iprobe(MPI_ANY_SOURCE, kNews, world_, &has_news, &status) != MPI_SUCCESS ||
          has_news == 0) {
        ++misses;
        continue;
      }
      int length = 0;
      MPI_Get_count(&status, MPI_BYTE, &length);
      failure_.resize(length);
      MPI_Recv(failure_.data(), length, MPI_BYTE, status.MPI_SOURCE, kNews, world_,
               MPI_STATUS_IGNORE);
      missed_beats_[status.MPI_SOURCE] = 0;
    }
  }

  // The text is short enough to go without the receiver's help.
  void tell_others(const std::string& failure) {
    failure_ = failure.substr(0, 2000);
    send_news(failure_);
    for (const Stopwatch clock; clock.seconds() < 0.05; std::this_thread::sleep_for(1ms)) {
      int has_news = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, kNews, world_, &has_news, MPI_STATUS_IGNORE);
    }
  }

  Patience patience_;
  MPI_Comm world_ = MPI_COMM_NULL;
  std::vector<Place> places_;

  /// For MPI's calls, and all that follows.
  std::mutex mutex_;
  std::vector<MPI_Request> requests_;
  Stopwatch since_beat_;
  std::vector<int64_t> missed_beats_;
  std::string failure_;
  bool is_link_broken_ = false;
  bool is_over_ = false;
  /// Beats while no other thread is in `await`.
  std::jthread heart_;
};

std::unique_ptr<Team> join(Patience patience) { return std::make_unique<World>(patience); }

}  // namespace
}  // namespace fitmill::distribute

const void* fitmill_module() {
  static constexpr fitmill::distribute::JoinMpi kJoin = fitmill::distribute::join;
  return static_cast<const void*>(&kJoin);
}
