#pragma once

#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitmill/base/file.h"

namespace fitmill::distribute {

/// How long a process waits for another before it gives the run up, in seconds.
struct Patience {
  /// For a first sign of life.
  double at_start = 0;
  double later = 0;
};

/// The processes that train one model. Rank 0 is the chief.
///
/// They talk in rounds: each lists what it sends and what it receives, and then calls `trade`. All
/// that one sends to another in a round is one message, which the other must receive in one round.
/// Use it from one thread at a time. Once anything has thrown, only `fail` is of use.
class Team {
 public:
  struct Traffic {
    uint64_t messages = 0;
    uint64_t bytes = 0;
  };

  virtual ~Team() = default;

  [[nodiscard]] size_t rank() const { return rank_; }
  [[nodiscard]] size_t size() const { return outgoing_.size(); }
  [[nodiscard]] bool is_chief() const { return rank_ == 0; }

  /// The items must stay where they are until `trade` returns.
  template <class Items>
  void send(size_t to, const Items& items) {
    list(outgoing_[to], {const_cast<char*>(bytes_of(items).data()), bytes_of(items).size()});
  }
  template <class Items>
  void receive(size_t from, Items&& items) {
    list(incoming_[from], writable_bytes_of(items));
  }

  /// Throws if a process has failed or fallen silent.
  void trade();

  /// All ranks must call these, which take two rounds. Each returns what it got, by rank.
  std::vector<std::string> exchange(std::vector<std::string> by_rank);
  /// Only the chief gets any.
  std::vector<std::string> gather(std::string message);
  /// Gives all the chief's.
  std::string broadcast(std::string message);

  /// What this process has sent.
  [[nodiscard]] virtual Traffic traffic() const { return traffic_; }

  /// How many processes of the team, with this one, compete for its cores.
  [[nodiscard]] virtual size_t neighbours() const = 0;

  /// How many processes of lower rank are on this machine, where that is known.
  [[nodiscard]] virtual size_t seat_on_host() const { return 0; }

  /// Returns once all have called it.
  virtual void finish() = 0;

  /// Has the others throw. Call it before any listed memory is freed.
  virtual void fail(std::string_view reason) = 0;

 protected:
  /// The pieces of a message, none of them empty.
  using Message = std::vector<std::span<char>>;

  void take_seat(size_t rank, size_t size);

  /// By rank. An empty message is not sent.
  virtual void transfer(std::span<const Message> outgoing, std::span<const Message> incoming) = 0;

 private:
  static void list(Message& message, std::span<char> piece) {
    if (!piece.empty()) message.push_back(piece);
  }

  /// Those for which `is_sent(from, to)` go.
  template <class IsSent>
  std::vector<std::string> pass(std::span<const std::string_view> by_rank, const IsSent& is_sent);

  size_t rank_ = 0;
  std::vector<Message> outgoing_;
  std::vector<Message> incoming_;
  Traffic traffic_;
};

/// One value, as `send` and `receive` take it.
template <class T>
std::span<T> one(T& value) {
  return {&value, 1};
}

}  // namespace fitmill::distribute
