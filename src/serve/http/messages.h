#pragma once

#include <boost/beast/http/basic_parser.hpp>

#include "serve/exchange.h"

namespace fitmill::serve {

inline constexpr size_t kLargestHeader = size_t{16} << 10;

/// Reads one request into a Request, which it clears first. It keeps only the headers that count.
class RequestParser final : public boost::beast::http::basic_parser<true> {
 public:
  RequestParser(Request& request, uint64_t largest_body);

  [[nodiscard]] bool expects_continue() const { return expects_continue_; }

 protected:
  using Text = boost::beast::string_view;
  using Code = boost::beast::error_code;
  using Field = boost::beast::http::field;

  void on_request_impl(boost::beast::http::verb /*verb*/, Text method, Text target, int /*version*/,
                       Code& /*code*/) override;
  void on_field_impl(Field field, Text name, Text value, Code& /*code*/) override;
  size_t on_body_impl(Text part, Code& /*code*/) override;
  size_t on_chunk_body_impl(uint64_t /*remaining*/, Text part, Code& code) override {
    return on_body_impl(part, code);
  }

  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/, Code& /*code*/) override {
  }
  void on_trailer_field_impl(Field /*field*/, Text /*name*/, Text /*value*/,
                             Code& /*code*/) override {}
  void on_header_impl(Code& /*code*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, Code& /*code*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, Code& /*code*/) override {}
  void on_finish_impl(Code& /*code*/) override {}

 private:
  Request& request_;
  bool expects_continue_ = false;
};

/// Replaces `out` with a reply's status line and headers.
void write_head(const Exchange& exchange, bool keeps_alive, std::string& out);

}  // namespace fitmill::serve
