#include "serve/http/loop.h"

#include <boost/asio/post.hpp>

#include "fitmill/base/log.h"
#include "serve/http/connection.h"

namespace fitmill::serve {

Loop::Loop(Service& service, size_t number) : service_(service), number_(number) {
  sweep();
  thread_ = std::thread([this] { run(); });
}

Loop::~Loop() { stop(); }

void Loop::stop() {
  context_.stop();
  if (thread_.joinable()) thread_.join();
}

void Loop::adopt(Socket socket) {
  ++service_.statistics().connections;
  asio::post(context_, [this, socket = std::move(socket)]() mutable {
    std::make_shared<Connection>(*this, std::move(socket))->start();
  });
}

void Loop::drain() {
  asio::post(context_, [this] { is_draining_ = true; });
}

void Loop::run() {
  // So that clients which stream large bodies cannot hold a batch up.
  constexpr size_t kMostEvents = 4 * Version::kMostInBatch;
  while (!context_.stopped()) {
    try {
      context_.run_one();
      for (size_t events = 0; !batch_.empty() && batch_.size() < Version::kMostInBatch &&
                              events < kMostEvents && context_.poll_one() > 0;)
        ++events;
      answer_batch();
    } catch (const std::exception& error) {
      batch_.clear();
      log::warn("dropped a connection: {}", error.what());
    }
  }
}

void Loop::answer_batch() {
  exchanges_.clear();
  for (const auto& connection : batch_) exchanges_.push_back(&connection->exchange());
  // A swap may fall in the middle.
  for (std::span rest(exchanges_); !rest.empty();) {
    Version& version = *rest[0]->version;
    const size_t count =
        std::ranges::find_if(rest,
                             [&](const Exchange* one) { return one->version.get() != &version; }) -
        rest.begin();
    version.answer(rest.first(count));
    rest = rest.subspan(count);
  }
  for (const auto& connection : batch_) connection->send_reply();
  batch_.clear();
}

// One timer for all, since one for each request would cost as much as answering it.
void Loop::sweep() {
  now_ = clock_.seconds();
  for (Connection* const connection : connections_) connection->check_time();
  timer_.expires_after(std::chrono::milliseconds(100));
  timer_.async_wait([this](boost::system::error_code /*never*/) { sweep(); });
}

}  // namespace fitmill::serve
