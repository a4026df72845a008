#include "serve/version.h"

#include <cmath>

#include "serve/protocols/protocol.h"

namespace fitmill::serve {
namespace {

// A few rows of a table, or one image.
constexpr size_t kLargestQuickBody = size_t{4} << 10;
constexpr double kQuickSeconds = 200e-6;
constexpr size_t kLargestBatchBytes = size_t{32} << 10;
// The memory for a larger request is given back.
constexpr size_t kLargestKeptBody = size_t{256} << 10;

struct Slot {
  Call call;
  Wishes wishes;
};

void guarded(Exchange& exchange, const auto& step) {
  try {
    step();
  } catch (const std::exception&) {
    exchange.refuse(std::current_exception());
  }
}

}  // namespace

Version::Version(uint64_t number, LoadedModel model, const ServerOptions& options)
    : number_(number), options_(options) {
  if (model.index() == 0)
    runtime_ = std::get<0>(std::move(model));
  else
    handler_ = std::get<1>(std::move(model));
  const size_t threads = handler_ ? handler_->workers() : options.threads;
  while (threads_.size() < threads)
    threads_.emplace_back([this, threads](const std::stop_token& stop) { work(stop, threads); });
}

bool Version::is_quick(const Exchange& exchange) const {
  return runtime_ && runtime_->is_quick() && exchange.request.body.size() <= kLargestQuickBody &&
         small_seconds_.load(std::memory_order_relaxed) < kQuickSeconds;
}

void Version::answer(std::span<Exchange* const> exchanges) {
  batches_.fetch_add(1, std::memory_order_relaxed);
  if (handler_) {
    for (Exchange* const exchange : exchanges)
      guarded(*exchange, [&] { protocol_of(exchange->verb).relay(*handler_, *exchange); });
    return;
  }
  thread_local std::vector<Slot> slots;
  thread_local std::vector<Call*> calls;
  slots.resize(std::max(slots.size(), exchanges.size()));
  calls.clear();
  size_t rows = 0;
  for (size_t i = 0; i < exchanges.size(); ++i) {
    guarded(*exchanges[i], [&] {
      InputBuilder builder(runtime_->signature(), slots[i].call);
      protocol_of(exchanges[i]->verb).read(*exchanges[i], builder, slots[i].wishes = {});
      builder.finish();
      calls.push_back(&slots[i].call);
      rows += slots[i].call.rows;
    });
  }
  const Stopwatch clock;
  runtime_->predict(calls);
  if (!calls.empty() && rows == calls.size())
    small_seconds_.store(
        std::lerp(small_seconds_.load(std::memory_order_relaxed), clock.seconds() / rows, 0.02),
        std::memory_order_relaxed);
  rows_.fetch_add(rows, std::memory_order_relaxed);
  for (size_t i = 0; i < exchanges.size(); ++i) {
    Exchange& exchange = *exchanges[i];
    auto& [call, wishes] = slots[i];
    if (exchange.reply.status == 200 && call.failure) exchange.refuse(call.failure);
    if (exchange.reply.status == 200)
      guarded(exchange, [&] {
        protocol_of(exchange.verb).write(runtime_->signature(), call, wishes, exchange);
      });
    if (exchange.request.body.size() > kLargestKeptBody) slots[i] = {};
  }
}

bool Version::enqueue(Exchange& exchange) {
  {
    const std::scoped_lock lock(mutex_);
    if (std::ssize(queue_) >= options_.max_queue) return false;
    queue_.push_back(&exchange);
  }
  arrived_.notify_one();
  return true;
}

void Version::work(const std::stop_token& stop, size_t threads) {
  const size_t most = runtime_ && runtime_->gains_from_batches() ? kMostInBatch : 1;
  std::vector<Exchange*> taken;
  std::vector<Exchange*> fresh;
  for (std::unique_lock lock(mutex_); arrived_.wait(lock, stop, [&] { return !queue_.empty(); });
       lock.lock()) {
    // A fair share, so that the other threads have work too.
    const size_t share = std::min(most, divide_up(queue_.size(), threads));
    taken.clear();
    for (size_t bytes = 0; taken.size() < share && bytes < kLargestBatchBytes; queue_.pop_front())
      bytes += taken.emplace_back(queue_.front())->request.body.size();
    lock.unlock();

    fresh.clear();
    for (Exchange* const exchange : taken) {
      const bool is_stale =
          exchange->clock.seconds() > options_.call_seconds || stop.stop_requested();
      is_stale ? exchange->refuse(503, "the server is too busy") : fresh.push_back(exchange);
    }
    answer(fresh);
    for (Exchange* const exchange : taken) std::exchange(exchange->on_reply, nullptr)();
  }
}

Version::Counts Version::counts() const {
  const std::scoped_lock lock(mutex_);
  return {batches_, rows_, queue_.size()};
}

}  // namespace fitmill::serve
