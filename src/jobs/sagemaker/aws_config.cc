#include "jobs/sagemaker/aws_config.h"

#include <fstream>

#include "fitmill/base/process.h"
#include "fitmill/base/text.h"
#include "jobs/cloud/recent.h"
#include "jobs/cloud/scripts.h"
#include "jobs/scheduler.h"

namespace fitmill::jobs {
namespace {

// The keys of the current profile in the file that `variable` names, or else in ~/.aws/`name`.
std::map<std::string, std::string> read_profile(const char* variable, const std::string& name) {
  Environment environment = own_environment();
  const std::string profile =
      environment["AWS_PROFILE"].empty() ? "default" : environment["AWS_PROFILE"];
  std::ifstream file(environment.contains(variable) ? environment[variable]
                                                    : environment["HOME"] + "/.aws/" + name);
  std::map<std::string, std::string> keys;
  bool is_wanted = false;
  for (std::string whole; std::getline(file, whole);) {
    const std::string_view line = trim(whole);
    if (line.starts_with('[')) {
      is_wanted =
          line.starts_with("[" + profile + "]") || line.starts_with("[profile " + profile + "]");
    } else if (const size_t equals = line.find('='); is_wanted && equals != std::string::npos) {
      keys.emplace(trim(line.substr(0, equals)), trim(line.substr(equals + 1)));
    }
  }
  return keys;
}

Error no_aws_credentials(const std::string& reason) {
  return Error("there are no AWS credentials{}", reason.empty() ? "" : ": " + reason)
      .with_hint(
          "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or sign in with the AWS CLI and set "
          "AWS_PROFILE");
}

// The CLI knows single sign-on, assumed roles and a machine's own role.
AwsCredentials ask_aws_cli(const std::filesystem::path& program) try {
  const std::string output =
      run_client({program, "configure", "export-credentials", "--format", "process"});
  // Warnings may come before it and after. It holds secrets, so no message quotes it.
  const size_t start = std::min(output.find('{'), output.size());
  const auto given =
      nlohmann::json::parse(output.substr(start, output.rfind('}') + 1 - start), nullptr, false);
  if (!given.contains("AccessKeyId")) throw Error("aws gave none");
  return {given["AccessKeyId"], given.value("SecretAccessKey", ""),
          given.value("SessionToken", "")};
} catch (const Error& error) {
  throw no_aws_credentials(error.what());
}

}  // namespace

AwsCredentials aws_credentials() {
  Environment environment = own_environment();
  if (!environment["AWS_ACCESS_KEY_ID"].empty() && !environment["AWS_SECRET_ACCESS_KEY"].empty()) {
    return {environment["AWS_ACCESS_KEY_ID"], environment["AWS_SECRET_ACCESS_KEY"],
            environment["AWS_SESSION_TOKEN"]};
  }
  if (const auto program = find_program("aws", environment["PATH"])) {
    thread_local std::map<std::string, Recent<AwsCredentials>> by_profile;
    return by_profile[environment["AWS_PROFILE"]].get([&] { return ask_aws_cli(*program); });
  }
  auto keys = read_profile("AWS_SHARED_CREDENTIALS_FILE", "credentials");
  if (!keys.contains("aws_access_key_id")) throw no_aws_credentials("");
  return {keys["aws_access_key_id"], keys["aws_secret_access_key"], keys["aws_session_token"]};
}

std::string aws_region(const std::string& given) {
  Environment environment = own_environment();
  for (const std::string& region :
       {given, environment["AWS_REGION"], environment["AWS_DEFAULT_REGION"],
        read_profile("AWS_CONFIG_FILE", "config")["region"]}) {
    if (region.empty()) continue;
    check_place("region", region);
    return region;
  }
  throw Error("the back end sagemaker needs a region").with_hint("add --region, or set AWS_REGION");
}

std::string aws_domain(const std::string& region) {
  return region.starts_with("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}

}  // namespace fitmill::jobs
