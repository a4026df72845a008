#include "serve/exchange.h"

#include "fitmill/runtimes/bodies.h"

namespace fitmill::serve {

void Exchange::refuse(int status, std::string_view reason) {
  reply = {.status = status,
           .content_type = std::string(kJson),
           .body = R"({"error":)",
           .version = reply.version};
  write_json_text(reason, reply.body);
  if (verb == Verb::kInvoke) {
    // Where AWS's clients look.
    reply.body += R"(,"message":)";
    write_json_text(reason, reply.body);
  }
  reply.body += "}\n";
}

void Exchange::refuse(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const Refusal& refusal) {
  refuse(refusal.status(), refusal.what());
} catch (const Error& error) {
  refuse(error.is_failure() ? 500 : 400, error.what());
} catch (const std::exception& error) {
  refuse(500, error.what());
}

}  // namespace fitmill::serve
