#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "distribute/cluster.h"
#include "distribute/rpc.h"
#include "distribute/team.h"
#include "distribute/wire.h"

namespace fitmill::distribute {

/// A worker's or an evaluator's link to the parameter servers. The first server passes on what the
/// team's members say to each other.
class ServerLink final : public Team {
 public:
  /// Returns once every server has answered.
  ServerLink(Cluster cluster, Patience patience);

  [[nodiscard]] const Cluster& cluster() const { return cluster_; }

  /// For the chief, once it is ready to train: makes an evaluator part of the team if one is listed
  /// or has come by now.
  void admit_evaluator();

  /// For an evaluator: returns false if the run has ended without it.
  bool await_admission();

  /// One for each server, to be added to.
  [[nodiscard]] std::vector<Packer> requests(Call call) const;

  /// Sends those that are not empty. Thread-safe.
  std::vector<std::string> call(std::vector<Packer> requests);
  std::string call(size_t server, Call call, Packer arguments);

  /// One that a server has been sent, or 0.
  [[nodiscard]] int signal() const { return signal_; }

  [[nodiscard]] Traffic traffic() const override { return {messages_, bytes_}; }
  [[nodiscard]] size_t neighbours() const override { return cluster_.neighbours(); }
  void finish() override;
  void fail(std::string_view reason) override;

 private:
  void transfer(std::span<const Message> outgoing, std::span<const Message> incoming) override;
  std::vector<Reply> call_briefly(std::vector<Packer> requests);
  void beat();
  void note_failure(const Reply& reply, size_t server);
  void note_failure(std::string failure);
  [[nodiscard]] std::string failure() const;

  Cluster cluster_;
  Patience patience_;
  std::unique_ptr<RpcClient> client_;
  /// In seconds, by server. Only `beat` uses them.
  std::vector<double> silences_;
  std::vector<bool> has_answered_;
  std::atomic<bool> has_evaluator_ = false;
  std::atomic<int> signal_ = 0;
  std::atomic<uint64_t> messages_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
  mutable std::mutex mutex_;
  std::string failure_;
  std::jthread heart_;
};

}  // namespace fitmill::distribute
