#include "distribute/team.h"

namespace fitmill::distribute {

void Team::take_seat(size_t rank, size_t size) {
  rank_ = rank;
  outgoing_.resize(size);
  incoming_.resize(size);
}

void Team::trade() {
  for (const Message& message : outgoing_) {
    traffic_.messages += message.empty() ? 0 : 1;
    for (const std::span<char> piece : message) traffic_.bytes += piece.size();
  }
  transfer(outgoing_, incoming_);
  for (Message& message : outgoing_) message.clear();
  for (Message& message : incoming_) message.clear();
}

template <class IsSent>
std::vector<std::string> Team::pass(std::span<const std::string_view> by_rank,
                                    const IsSent& is_sent) {
  std::vector<uint64_t> sizes_out(size());
  std::vector<uint64_t> sizes_in(size());
  for (size_t peer = 0; peer < size(); ++peer) {
    if (peer == rank_) continue;
    if (is_sent(rank_, peer)) send(peer, one(sizes_out[peer] = by_rank[peer].size()));
    if (is_sent(peer, rank_)) receive(peer, one(sizes_in[peer]));
  }
  trade();
  std::vector<std::string> received(size());
  for (size_t peer = 0; peer < size(); ++peer) {
    received[peer].resize(sizes_in[peer]);
    send(peer, by_rank[peer].substr(0, sizes_out[peer]));
    receive(peer, received[peer]);
  }
  trade();
  return received;
}

std::vector<std::string> Team::exchange(std::vector<std::string> by_rank) {
  std::vector<std::string> received =
      pass(std::vector<std::string_view>(by_rank.begin(), by_rank.end()),
           [](size_t /*from*/, size_t /*to*/) { return true; });
  received[rank_] = std::move(by_rank[rank_]);
  return received;
}

std::vector<std::string> Team::gather(std::string message) {
  std::vector<std::string> received = pass(std::vector<std::string_view>(size(), message),
                                           [](size_t /*from*/, size_t to) { return to == 0; });
  if (!is_chief()) return {};
  received[0] = std::move(message);
  return received;
}

std::string Team::broadcast(std::string message) {
  std::vector<std::string> received = pass(std::vector<std::string_view>(size(), message),
                                           [](size_t from, size_t /*to*/) { return from == 0; });
  return std::move(is_chief() ? message : received[0]);
}

}  // namespace fitmill::distribute
