#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "fitmill/serve/server.h"
#include "serve/exchange.h"

namespace fitmill::serve {

/// A loaded model, with the queue and the threads for its slower requests. Thread-safe.
///
/// A batch is whatever is waiting when a thread becomes free, so no request waits for company.
class Version {
 public:
  static constexpr size_t kMostInBatch = 64;

  Version(uint64_t number, LoadedModel model, const ServerOptions& options);

  [[nodiscard]] uint64_t number() const { return number_; }
  /// Null for a script.
  [[nodiscard]] const Runtime* runtime() const { return runtime_.get(); }
  [[nodiscard]] bool is_ready() const { return runtime_ || handler_->is_ready(); }

  /// Whether a request takes so little that handing it to another thread would cost more.
  [[nodiscard]] bool is_quick(const Exchange& exchange) const;

  /// Fills in the replies, on this thread.
  void answer(std::span<Exchange* const> exchanges);

  /// Has another thread answer, and then call `on_reply`. False if the queue is full.
  bool enqueue(Exchange& exchange);

  void stop_working() { threads_.clear(); }

  struct Counts {
    uint64_t batches;
    uint64_t rows;
    size_t queued;
  };
  [[nodiscard]] Counts counts() const;

 private:
  void work(const std::stop_token& stop, size_t threads);

  uint64_t number_;
  std::unique_ptr<Runtime> runtime_;
  std::unique_ptr<Handler> handler_;
  const ServerOptions& options_;
  /// A running mean of what a request of one row takes the model.
  std::atomic<double> small_seconds_ = 0;
  std::atomic<uint64_t> batches_ = 0;
  std::atomic<uint64_t> rows_ = 0;
  mutable std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<Exchange*> queue_;
  std::vector<std::jthread> threads_;
};

}  // namespace fitmill::serve
