#include "jobs/sagemaker/aws.h"

#include <re2/re2.h>

#include <algorithm>

#include "fitmill/base/process.h"
#include "fitmill/base/text.h"
#include "fitmill/storage/uri.h"
#include "jobs/sagemaker/aws_config.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

Error aws_error(const HttpReply& reply, std::string_view operation) {
  const json body = reply.object();
  const std::string type = body.value("__type", reply.header("x-amzn-errortype"));
  const json message = body.value("message", body.value("Message", json()));
  Error error = error_of(reply, operation,
                         message.is_string()
                             ? type.substr(0, type.find(':')) + ": " + message.get<std::string>()
                             : "");
  static const RE2 kDenied("AccessDenied|UnrecognizedClient|ExpiredToken|Signature|ClientToken");
  if (reply.status != 403 && !RE2::PartialMatch(type, kDenied)) return error;
  return std::move(error).with_hint("check that the AWS credentials are current, and allow this");
}

}  // namespace

struct Aws::Service {
  const char* host;
  const char* signing_name;
  /// AWS_ENDPOINT_URL_ and this name the variable that overrides the host.
  const char* id;
  const char* target_prefix = "";
};

const Aws::Service Aws::kSageMaker{"api.sagemaker", "sagemaker", "SAGEMAKER", "SageMaker"};
const Aws::Service Aws::kRuntime{"runtime.sagemaker", "sagemaker", "SAGEMAKER_RUNTIME"};
const Aws::Service Aws::kLogs{"logs", "logs", "CLOUDWATCH_LOGS", "Logs_20140328"};
const Aws::Service Aws::kIam{"iam", "iam", "IAM"};

std::string Aws::url_of(const Service& service) const {
  Environment environment = own_environment();
  for (const std::string& url : {environment[fmt::format("AWS_ENDPOINT_URL_{}", service.id)],
                                 environment["AWS_ENDPOINT_URL"]}) {
    if (!url.empty()) return below(url, "");
  }
  if (&service == &kIam) return "https://iam.amazonaws.com/";
  return fmt::format("https://{}.{}.{}/", service.host, region_, aws_domain(region_));
}

HttpReply Aws::send(const Service& service, HttpRequest request) const {
  const AwsCredentials credentials = aws_credentials();
  request.aws_scope =
      fmt::format("{}:{}", &service == &kIam ? "us-east-1" : region_, service.signing_name);
  request.aws_key = credentials.key;
  request.aws_secret = credentials.secret;
  if (!credentials.session_token.empty())
    request.headers.push_back("X-Amz-Security-Token: " + credentials.session_token);
  return send_patiently(request, patience_);
}

json Aws::call(const Service& service, const char* operation, const json& input,
               Excuses excuses) const {
  const std::string body = input.dump();
  const HttpReply reply = send(
      service, {.url = url_of(service),
                .headers = {"Content-Type: application/x-amz-json-1.1",
                            fmt::format("X-Amz-Target: {}.{}", service.target_prefix, operation)},
                .body = body});
  if (reply.is_ok()) return reply.object();
  const auto is_said = [&](std::string_view excuse) { return reply.body.contains(excuse); };
  if (reply.status / 100 == 4 && std::ranges::any_of(excuses, is_said)) return nullptr;
  throw aws_error(reply, operation);
}

json Aws::sagemaker(const char* operation, const json& input, Excuses excuses) const {
  return call(kSageMaker, operation, input, excuses);
}

json Aws::logs(const char* operation, const json& input, Excuses excuses) const {
  return call(kLogs, operation, input, excuses);
}

// Most operations call this a ValidationException, whatever the service model lists.
json Aws::if_there(const char* operation, const json& input) const {
  return sagemaker(operation, input, {"ResourceNotFound", "resource not found", "Could not find"});
}

std::string Aws::invocation_url(const std::string& endpoint) const {
  return fmt::format("{}endpoints/{}/invocations", url_of(kRuntime), endpoint);
}

HttpReply Aws::invoke(const std::string& endpoint, std::string_view body,
                      const std::string& content_type, const std::string& accept) const {
  HttpReply reply =
      send(kRuntime, {.url = invocation_url(endpoint),
                      .headers = {"Content-Type: " + content_type, "Accept: " + accept},
                      .body = body});
  if (!reply.is_ok()) throw aws_error(reply, "InvokeEndpoint");
  return reply;
}

std::string Aws::role_arn(const std::string& role) const {
  if (role.starts_with("arn:")) return role;
  // Those partitions have an IAM of their own.
  if (region_.starts_with("cn-") || region_.starts_with("us-gov-"))
    throw Error("in {}, the role {} must be given as an ARN", region_, quote(role));
  static const RE2 kName(R"([\w+=,.@-]{1,64})");
  if (!RE2::FullMatch(role, kName))
    throw Error("{} is not the name or the ARN of a role", quote(role));
  std::string form = "Action=GetRole&Version=2010-05-08&RoleName=";
  for (const char c : role) form += fmt::format("%{:02X}", c);
  const HttpReply reply =
      send(kIam, {.url = url_of(kIam),
                  .headers = {"Content-Type: application/x-www-form-urlencoded"},
                  .body = form});
  static const RE2 kArn("<Arn>(arn:[^<]+)</Arn>");
  std::string found;
  if (reply.is_ok() && RE2::PartialMatch(reply.body, kArn, &found)) return found;
  static const RE2 kMessage("<Message>([^<]+)</Message>");
  RE2::PartialMatch(reply.body, kMessage, &found);
  throw error_of(reply, "looking up the role " + quote(role), found)
      .with_hint("a role that is given as an ARN is not looked up");
}

}  // namespace fitmill::jobs
