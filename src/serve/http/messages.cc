#include "serve/http/messages.h"

#include <fmt/compile.h>

#include <boost/beast/http/status.hpp>

namespace fitmill::serve {
namespace {

// What AWS's clients raise.
const char* aws_error_of(int status) {
  if (status == 503) return "ServiceUnavailable";
  return status >= 500 ? "ModelError" : "ValidationError";
}

}  // namespace

RequestParser::RequestParser(Request& request, uint64_t largest_body) : request_(request) {
  for (std::string* const text :
       {&request.method, &request.target, &request.host, &request.authorization,
        &request.content_type, &request.content_encoding, &request.accept, &request.json_length,
        &request.body})
    text->clear();
  header_limit(kLargestHeader);
  body_limit(largest_body);
}

void RequestParser::on_request_impl(boost::beast::http::verb /*verb*/, Text method, Text target,
                                    int /*version*/, Code& /*code*/) {
  request_.method.assign(method.data(), method.size());
  request_.target.assign(target.data(), target.size());
}

void RequestParser::on_field_impl(Field field, Text name, Text value, Code& /*code*/) {
  const std::string_view text = value;
  if (field == Field::host) request_.host = text;
  if (field == Field::authorization) request_.authorization = text;
  if (field == Field::content_type) request_.content_type = text;
  if (field == Field::content_encoding) request_.content_encoding = text;
  if (field == Field::accept)
    request_.accept.append(request_.accept.empty() ? "" : ",").append(text);
  if (field == Field::expect) expects_continue_ = true;
  if (boost::beast::iequals(name, "Inference-Header-Content-Length")) request_.json_length = text;
}

size_t RequestParser::on_body_impl(Text part, Code& /*code*/) {
  request_.body.append(part.data(), part.size());
  return part.size();
}

void write_head(const Exchange& exchange, bool keeps_alive, std::string& out) {
  const Reply& reply = exchange.reply;
  const std::string_view reason = obsolete_reason(boost::beast::http::int_to_status(reply.status));
  fmt::memory_buffer head;
  const fmt::appender to(head);
  fmt::format_to(
      to,
      FMT_COMPILE("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n"),
      reply.status, reason, reply.content_type, reply.body.size(),
      keeps_alive ? "keep-alive" : "close");
  if (reply.version > 0)
    fmt::format_to(to, FMT_COMPILE("Fitmill-Model-Version: {}\r\n"), reply.version);
  if (reply.json_length)
    fmt::format_to(to, "Inference-Header-Content-Length: {}\r\n", *reply.json_length);
  if (exchange.verb == Verb::kInvoke && reply.status == 200)
    fmt::format_to(to, FMT_COMPILE("X-Amzn-Invoked-Production-Variant: {}\r\n"), reply.version);
  if (exchange.verb == Verb::kInvoke && reply.status != 200)
    fmt::format_to(to, "X-Amzn-ErrorType: {}\r\n", aws_error_of(reply.status));
  if (reply.status == 401) fmt::format_to(to, "WWW-Authenticate: Bearer\r\n");
  if (reply.status == 503) fmt::format_to(to, "Retry-After: 1\r\n");
  out.assign(head.data(), head.size()).append("\r\n");
}

}  // namespace fitmill::serve
