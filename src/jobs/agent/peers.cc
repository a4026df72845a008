#include "jobs/agent/peers.h"

#include "fitmill/base/ports.h"
#include "jobs/agent/attempt.h"

namespace fitmill::jobs {
namespace {

bool is_loopback(const std::string& address) {
  return address.starts_with("127.") || address == "::1";
}

}  // namespace

Peers::Peers(const Plan& plan, Board& board, Supervisor& supervisor, Reporter& reporter,
             Interruptions& interruptions)
    : plan_(plan),
      station_(plan.station.value_or(Station())),
      hosts_(plan.spec.instances),
      board_(board),
      supervisor_(supervisor),
      reporter_(reporter),
      interruptions_(interruptions) {}

bool Peers::await_all(const char* kind, size_t count) {
  return supervisor_.run_until([&] { return board_.has_all(kind, count); });
}

nlohmann::json Peers::notice(const char* kind, size_t number) const {
  return board_.find(kind, number).value_or(nullptr);
}

bool Peers::arrive() {
  reporter_.enter(State::kStarting, "waiting for its other hosts");
  board_.post(Board::kArrived, station_.host,
              {{"address", address_towards(station_.landmark)}, {"landmark", station_.landmark}});
  return await_all(Board::kArrived, hosts_);
}

// Slurm's landmark is the first node, which may know itself only by a loopback address.
std::vector<std::string> Peers::addresses() const {
  const std::string landmark = notice(Board::kArrived, hosts_ - 1).at("landmark");
  std::vector<std::string> all(hosts_);
  for (size_t host = 0; host < hosts_; ++host) {
    all[host] = notice(Board::kArrived, host).at("address");
    if (is_loopback(all[host])) all[host] = landmark;
  }
  return all;
}

std::vector<Post> Peers::exchange_posts() {
  board_.post(Board::kStaged, station_.host, free_ports(Post::kPorts));
  if (!await_all(Board::kStaged, hosts_)) return {};
  std::vector<Post> posts;
  for (const std::string& address : addresses())
    posts.push_back({address, notice(Board::kStaged, posts.size())});
  return posts;
}

std::vector<MpiSeats::Seat> Peers::take_seats(size_t ranks) {
  if (!await_all(Board::kSeat, ranks)) return {};
  std::vector<MpiSeats::Seat> seats(ranks);
  for (size_t rank = 0; rank < ranks; ++rank) {
    notice(Board::kSeat, rank).get_to(seats[rank].environment);
    seats[rank].environment.merge(inherited_environment(plan_));
  }
  return seats;
}

void Peers::announce(Outcome outcome) {
  board_.post(Board::kDone, station_.host, ending_of(outcome, reporter_, interruptions_));
}

void Peers::await_all_workers(Outcome outcome) {
  announce(outcome);
  supervisor_.idle_until(
      [&] { return board_.has_all(Board::kDone, hosts_) || interruptions_.is_overdue(); });
}

}  // namespace fitmill::jobs
