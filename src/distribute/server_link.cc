#include "distribute/server_link.h"

#include <algorithm>

#include "fitmill/base/progress.h"

namespace fitmill::distribute {
namespace {

constexpr double kBriefSeconds = 1;

void rest() { std::this_thread::sleep_for(std::chrono::duration<double>(kBeatSeconds)); }

std::vector<std::string> packed(std::vector<Packer> requests) {
  std::vector<std::string> bytes(requests.size());
  std::ranges::transform(requests, bytes.begin(), &Packer::take);
  return bytes;
}

}  // namespace

ServerLink::ServerLink(Cluster cluster, Patience patience)
    : cluster_(std::move(cluster)),
      patience_(patience),
      client_(load_rpc().connect(cluster_.servers, cluster_.token)),
      silences_(cluster_.servers.size()),
      has_answered_(cluster_.servers.size()) {
  take_seat(cluster_.index, std::max(cluster_.workers.size(), cluster_.index + 1));
  for (beat(); std::ranges::contains(has_answered_, false); beat()) {
    if (!failure().empty()) {
      fail("");
      throw Error("{}", failure()).as_failure();
    }
    rest();
  }
  heart_ = std::jthread([this](const std::stop_token& stop) {
    for (rest(); !stop.stop_requested() && failure().empty(); rest()) beat();
  });
}

void ServerLink::beat() {
  const Stopwatch clock;
  const std::vector<Reply> replies = call_briefly(requests(Call::kBeat));
  // With a bound, so that a job which was suspended as a whole carries on.
  const double seconds = kBeatSeconds + std::min(clock.seconds(), kBriefSeconds);
  for (size_t server = 0; server < replies.size(); ++server) {
    const Reply& reply = replies[server];
    silences_[server] += seconds;
    if (reply.status == Reply::Status::kOk &&
        reply.bytes.size() == Packer().add_one(Pulse()).take().size()) {
      const auto pulse = Unpacker(reply.bytes).one<Pulse>();
      if (pulse.has_evaluator) has_evaluator_ = true;
      if (pulse.signal != 0) signal_ = pulse.signal;
      has_answered_[server] = true;
      silences_[server] = 0;
    } else if (reply.status != Reply::Status::kUnreachable) {
      note_failure(reply, server);
    } else if (const double limit = has_answered_[server] ? patience_.later : patience_.at_start;
               silences_[server] > limit) {
      note_failure(fmt::format("{} has heard nothing from {} for {:g} s: {}",
                               cluster_.name_of_rank(rank()), cluster_.name_of_server(server),
                               limit,
                               has_answered_[server] ? "it has died or frozen, or the link is cut"
                                                     : "it has not started, or cannot be reached"));
    }
  }
}

void ServerLink::note_failure(const Reply& reply, size_t server) {
  const std::string name = cluster_.name_of_server(server);
  if (reply.status == Reply::Status::kHandlerFailed) return note_failure(reply.bytes);
  if (reply.status == Reply::Status::kWrongToken)
    return note_failure(fmt::format("{} refuses this process's {}", name, kTokenVariable));
  note_failure(
      fmt::format("{} has lost its connection to {}", cluster_.name_of_rank(rank()), name));
}

void ServerLink::note_failure(std::string failure) {
  const std::scoped_lock lock(mutex_);
  if (failure_.empty()) failure_ = std::move(failure);
}

std::string ServerLink::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

std::vector<Packer> ServerLink::requests(Call call) const {
  return {cluster_.servers.size(), Packer().add_one(call).add_one(uint64_t{rank()})};
}

std::vector<Reply> ServerLink::call_briefly(std::vector<Packer> requests) {
  const Stopwatch clock;
  return client_->call(packed(std::move(requests)),
                       [&] { return clock.seconds() > kBriefSeconds; });
}

std::vector<std::string> ServerLink::call(std::vector<Packer> requests) {
  std::vector<std::string> bytes = packed(std::move(requests));
  const auto count = [&](const std::string& message) {
    messages_ += message.empty() ? 0 : 1;
    bytes_ += message.size();
  };
  std::ranges::for_each(bytes, count);
  std::vector<Reply> replies = client_->call(std::move(bytes), [&] { return !failure().empty(); });
  std::vector<std::string> answers;
  for (Reply& reply : replies) {
    if (reply.status != Reply::Status::kOk) note_failure(reply, answers.size());
    count(answers.emplace_back(std::move(reply.bytes)));
  }
  if (const std::string reason = failure(); !reason.empty()) throw Error("{}", reason).as_failure();
  return answers;
}

std::string ServerLink::call(size_t server, Call call, Packer arguments) {
  std::vector<Packer> only(cluster_.servers.size());
  only[server].add_one(call).add_one(uint64_t{rank()}).append(arguments.take());
  return std::move(this->call(std::move(only))[server]);
}

void ServerLink::transfer(std::span<const Message> outgoing, std::span<const Message> incoming) {
  Packer mail;
  for (uint64_t peer = 0; peer < size(); ++peer) {
    std::string message;
    for (const std::span<char> piece : outgoing[peer]) message += bytes_of(piece);
    if (!message.empty()) mail.add_one(peer).add(message);
  }
  if (!mail.is_empty()) call(0, Call::kPost, std::move(mail));
  for (uint64_t peer = 0; peer < size(); ++peer) {
    if (incoming[peer].empty()) continue;
    const std::string message = call(0, Call::kCollect, Packer().add_one(peer));
    size_t at = 0;
    for (const std::span<char> piece : incoming[peer]) {
      if (piece.size() > message.size() - at)
        throw Error("{} has sent too little", cluster_.name_of_rank(peer)).as_failure();
      at += message.copy(piece.data(), piece.size(), at);
    }
  }
}

void ServerLink::admit_evaluator() {
  if (!cluster_.lists_evaluator && !has_evaluator_) return;
  const uint64_t evaluator = cluster_.workers.size();
  call(0, Call::kPost, Packer().add_one(evaluator).add(std::string_view("welcome")));
  take_seat(0, evaluator + 1);
}

bool ServerLink::await_admission() {
  return !call(0, Call::kCollect, Packer().add_one(uint64_t{0})).empty();
}

// No beat may be under way when a server ends.
void ServerLink::finish() {
  heart_ = {};
  call_briefly(requests(Call::kLeave));
}

void ServerLink::fail(std::string_view reason) {
  note_failure(fmt::format("{} has failed: {}", cluster_.name_of_rank(rank()), reason));
  std::vector<Packer> notices = requests(Call::kFail);
  for (Packer& notice : notices) notice.add(failure());
  call_briefly(std::move(notices));
}

}  // namespace fitmill::distribute
