#include "fitmill/base/text.h"
#include "jobs/cloud/http.h"
#include "jobs/endpoints/folder.h"
#include "jobs/sagemaker/hosted_endpoint.h"

namespace fitmill::jobs {

Prediction Endpoint::predict(std::string_view body, const std::string& content_type,
                             const std::string& accept) const {
  if (const EndpointFolder folder(folder_); HostedEndpoint::owns(folder))
    return HostedEndpoint(folder).predict(body, content_type, accept);
  const EndpointStatus now = status();
  // Its port may be another program's by now, which must not get the rows or the token.
  if (now.state != "serving") {
    throw Error("the endpoint {} is {}", quote(now.name), now.state)
        .with_hint("`fitmill endpoint update {}` starts one that is down", now.name)
        .as_failure();
  }
  std::vector<std::string> lines{"Content-Type: " + content_type, "Accept: " + accept};
  if (now.has_token)
    lines.push_back("Authorization: Bearer " + EndpointFolder(folder_).record().token);

  HttpReply reply = send_once({.url = now.url + "/invocations",
                               .headers = std::move(lines),
                               .body = body,
                               .is_direct = true});
  if (reply.status == 0) throw Error("{}", reply.body).as_failure();
  if (reply.status != 200) {
    const Error error("the endpoint answered {}: {}", reply.status,
                      reply.object().value("error", quote(reply.body)));
    throw reply.status >= 500 ? Error(error).as_failure() : error;
  }
  return {std::move(reply.body), reply.header("content-type"),
          parse<uint64_t>(reply.header("fitmill-model-version")).value_or(0)};
}

}  // namespace fitmill::jobs
