#pragma once

#include "serve/statistics.h"

namespace fitmill::serve {

/// Decides who may ask what, answers all but predictions, and holds the version for those.
/// Thread-safe.
class Service {
 public:
  /// `options.threads` is not 0.
  explicit Service(ServerOptions options)
      : options_(std::move(options)), statistics_(options_.threads) {}

  [[nodiscard]] const ServerOptions& options() const { return options_; }
  Statistics& statistics() { return statistics_; }

  /// Returns once the version before has finished its requests and been freed.
  void swap(uint64_t number, LoadedModel model);

  /// Refuses what is queued, and returns once no other thread is answering.
  void stop_working() const {
    if (const auto version = current()) version->stop_working();
  }

  /// From the headers alone. False if it has refused.
  bool admit(Exchange& exchange) const;

  /// Either fills in the reply, or sets the verb and the version that is to answer.
  void route(Exchange& exchange) const;

  /// The large bodies that are in memory.
  std::atomic<int64_t> buffered_bytes = 0;

 private:
  [[nodiscard]] std::shared_ptr<Version> current() const;
  void route_model(std::string_view path, bool is_v2, Exchange& exchange) const;
  static void route_prediction(Verb verb, std::shared_ptr<Version> version, Exchange& exchange);

  ServerOptions options_;
  Statistics statistics_;
  mutable std::mutex mutex_;
  std::shared_ptr<Version> current_;
};

}  // namespace fitmill::serve
