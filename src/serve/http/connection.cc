#include "serve/http/connection.h"

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/buffers_suffix.hpp>
#include <boost/beast/http/error.hpp>

namespace fitmill::serve {
namespace {

namespace http = boost::beast::http;
using Code = boost::system::error_code;

// A connection keeps buffers up to this size, and they are not counted.
constexpr size_t kSmallBody = size_t{64} << 10;
constexpr double kLingerSeconds = 2;

void give_back_if_large(std::string& text) {
  if (text.capacity() > kSmallBody) std::string().swap(text);
}

}  // namespace

Connection::Connection(Loop& loop, Socket socket)
    : loop_(loop), service_(loop.service_), socket_(std::move(socket)) {
  loop_.connections_.insert(this);
  Code ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  std::ignore = socket_.non_blocking(true, ignored);
}

Connection::~Connection() {
  loop_.connections_.erase(this);
  service_.buffered_bytes -= charged_;
  --service_.statistics().connections;
}

void Connection::start() {
  if (service_.statistics().connections > service_.options().max_connections)
    return refuse_and_close(503, "the server has too many connections");
  begin_request();
}

void Connection::enter(Phase phase, double seconds) {
  phase_ = phase;
  deadline_ = loop_.now_ + seconds;
}

void Connection::check_time() {
  Code ignored;
  const bool is_unwanted =
      loop_.is_draining_ && phase_ == Phase::kIdle && socket_.available(ignored) == 0;
  if (loop_.now_ <= deadline_ && !is_unwanted) return;
  if (phase_ == Phase::kReceiving) {
    exchange_.refuse(408, "the request took too long to arrive");
    write_head(exchange_, false, head_);
    socket_.write_some(asio::buffer(head_ + exchange_.reply.body), ignored);
  }
  enter(Phase::kClosing, INFINITY);
  std::ignore = socket_.close(ignored);
}

void Connection::begin_request() {
  parser_.emplace(exchange_.request, service_.options().max_body_bytes);
  Reply& reply = exchange_.reply;
  reply.status = 200;
  reply.body.clear();
  reply.json_length.reset();
  reply.version = 0;
  exchange_.verb = Verb::kNone;
  enter(Phase::kIdle, service_.options().idle_seconds);
  if (unparsed_.size() == 0) return receive();
  // Later, so that a client which sends many at once takes turns with the others.
  asio::post(socket_.get_executor(), [self = shared_from_this()] { self->parse(); });
}

void Connection::receive() {
  std::copy_n(input_.data() + unparsed_.begin, unparsed_.size(), input_.data());
  unparsed_ = {0, unparsed_.size()};
  if (unparsed_.end == input_.size())
    return refuse_and_close(400, "a line of the request is too long");
  socket_.async_read_some(asio::buffer(input_) + unparsed_.end,
                          [self = shared_from_this()](Code code, size_t count) {
                            self->unparsed_.end += count;
                            if (!code) self->parse();
                          });
}

void Connection::parse() {
  if (phase_ == Phase::kClosing || !parser_) return;
  RequestParser& parser = *parser_;
  if (phase_ == Phase::kIdle) enter(Phase::kReceiving, service_.options().transfer_seconds);
  while (!parser.is_done()) {
    if (unparsed_.size() == 0) return receive();
    const bool had_header = parser.is_header_done();
    Code code;
    unparsed_.begin +=
        parser.put(asio::const_buffer(&input_[unparsed_.begin], unparsed_.size()), code);
    if (code == http::error::body_limit)
      return refuse_and_close(413, fmt::format("the body is over the limit of {} bytes",
                                               with_commas(service_.options().max_body_bytes)));
    if (code == http::error::header_limit)
      return refuse_and_close(431, "the headers are over 16 KiB");
    if (code && code != http::error::need_more)
      return refuse_and_close(400, "this is not sound HTTP: " + code.message());
    if (!charge_for_body()) return refuse_and_close(503, "the server has too many large requests");
    if (code) return receive();
    if (!had_header && parser.is_header_done() && !accept_header()) return;
  }
  keeps_alive_ = parser.keep_alive();
  dispatch();
}

// Before any of the body is kept.
bool Connection::accept_header() {
  if (!service_.admit(exchange_)) {
    keeps_alive_ = false;
    send_reply();
    return false;
  }
  if (Code ignored; parser_ && parser_->expects_continue() && unparsed_.size() == 0)
    socket_.write_some(asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")), ignored);
  return true;
}

bool Connection::charge_for_body() {
  const int64_t more = std::ssize(exchange_.request.body) - kSmallBody - charged_;
  if (more <= 0) return true;
  charged_ += more;
  return (service_.buffered_bytes += more) <= service_.options().max_buffered_bytes;
}

void Connection::dispatch() {
  enter(Phase::kAnswering, INFINITY);
  exchange_.clock = {};
  service_.route(exchange_);
  if (!exchange_.version) return send_reply();
  if (exchange_.version->is_quick(exchange_)) return loop_.batch_.push_back(shared_from_this());
  // The handle is moved back to this thread, where alone a connection may end.
  exchange_.on_reply = [self = shared_from_this(), executor = socket_.get_executor()]() mutable {
    asio::post(executor, [self = std::move(self)] { self->send_reply(); });
  };
  if (exchange_.version->enqueue(exchange_)) return;
  exchange_.on_reply = nullptr;
  exchange_.refuse(503, "the server's queue is full");
  send_reply();
}

void Connection::refuse_and_close(int status, std::string_view reason) {
  keeps_alive_ = false;
  exchange_.refuse(status, reason);
  send_reply();
}

void Connection::send_reply() {
  exchange_.version.reset();
  give_back_if_large(exchange_.request.body);
  if (charged_ > 0) service_.buffered_bytes -= std::exchange(charged_, 0);
  service_.statistics().record(loop_.number_, exchange_);
  keeps_alive_ = keeps_alive_ && !loop_.is_draining_;
  write_head(exchange_, keeps_alive_, head_);
  if (exchange_.request.method == "HEAD") exchange_.reply.body.clear();

  // Nearly always, it all goes at once.
  using Parts = std::array<asio::const_buffer, 2>;
  const Parts parts{asio::buffer(head_), asio::buffer(exchange_.reply.body)};
  Code code;
  const size_t sent = socket_.write_some(parts, code);
  if (sent == asio::buffer_size(parts)) return after_reply();
  if (code && code != asio::error::would_block) return;
  enter(Phase::kSending, service_.options().transfer_seconds);
  boost::beast::buffers_suffix<Parts> rest(parts);
  rest.consume(sent);
  asio::async_write(socket_, rest, [self = shared_from_this()](Code failure, size_t /*count*/) {
    if (!failure) self->after_reply();
  });
}

void Connection::after_reply() {
  give_back_if_large(exchange_.reply.body);
  if (keeps_alive_) return begin_request();
  Code ignored;
  std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
  enter(Phase::kClosing, kLingerSeconds);
  linger();
}

// Closing with data unread would reset the connection, and the client could lose the reply.
void Connection::linger() {
  socket_.async_read_some(asio::buffer(input_),
                          [self = shared_from_this()](Code code, size_t /*count*/) {
                            if (!code) self->linger();
                          });
}

}  // namespace fitmill::serve
