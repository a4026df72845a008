#include "jobs/sagemaker/hosted_endpoint.h"

#include <algorithm>
#include <thread>

#include "fitmill/base/file.h"
#include "fitmill/base/json.h"
#include "fitmill/base/log.h"
#include "fitmill/base/progress.h"
#include "jobs/sagemaker/aws.h"
#include "jobs/tree.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

constexpr const char* kLedgerName = "sagemaker.json";

std::string state_of_endpoint(const json& description) {
  static const std::map<std::string, std::string> kStates{
      {"InService", "serving"}, {"Creating", "starting"},       {"Updating", "updating"},
      {"Deleting", "deleting"}, {"SystemUpdating", "updating"}, {"RollingBack", "updating"},
      {"OutOfService", "down"}};
  if (description.is_null()) return "down";
  const auto found = kStates.find(description.at("EndpointStatus"));
  return found == kStates.end() ? "failed" : found->second;
}

}  // namespace

void HostedEndpoint::claim(const EndpointFolder& folder, const EndpointOptions& options) {
  const JobSpec given{.framework = options.framework,
                      .instances = options.instances,
                      .backend = options.backend,
                      .instance_type = options.instance_type,
                      .image = options.image,
                      .role = options.role,
                      .framework_version = options.framework_version,
                      .region = options.region,
                      .python_version = options.python_version,
                      .subnets = options.subnets,
                      .security_groups = options.security_groups};
  write_file(folder.path() / kLedgerName, json_text(Ledger{given}));
}

bool HostedEndpoint::owns(const EndpointFolder& folder) {
  return std::filesystem::exists(folder.path() / kLedgerName);
}

HostedEndpoint::HostedEndpoint(EndpointFolder folder)
    : folder_(std::move(folder)),
      ledger_(json::parse(File(folder_.path() / kLedgerName).read_all(1 << 24))) {}

void HostedEndpoint::save() const { write_file(folder_.path() / kLedgerName, json_text(ledger_)); }

const HostedModel* HostedEndpoint::model(uint64_t number) const {
  const auto found = std::ranges::find(ledger_.models, number, &HostedModel::number);
  return found == ledger_.models.end() ? nullptr : &*found;
}

const std::string& HostedEndpoint::region() const {
  if (ledger_.models.empty())
    throw Error("the endpoint {} has never had a model", quote(folder_.name()));
  return ledger_.models.front().spec.region;
}

json HostedEndpoint::describe() const {
  return Aws(region()).if_there("DescribeEndpoint", {{"EndpointName", folder_.name()}});
}

uint64_t HostedEndpoint::served_in(const json& description) const {
  const std::string config =
      description.is_null() ? "" : description.value("EndpointConfigName", "");
  const auto found = std::ranges::find(ledger_.models, config, &HostedModel::resource);
  return found == ledger_.models.end() ? 0 : found->number;
}

EndpointStatus HostedEndpoint::status() const {
  const auto version = [&](uint64_t number) -> std::optional<EndpointVersion> {
    const HostedModel* const one = model(number);
    return one == nullptr ? std::nullopt
                          : std::optional(EndpointVersion{number, one->origin, one->created});
  };
  EndpointStatus status{.name = folder_.name(),
                        .state = "unknown",
                        .current = version(ledger_.current),
                        .previous = version(ledger_.previous),
                        .backend = "sagemaker"};
  try {
    status.url = Aws(region()).invocation_url(status.name);
    const json description = describe();
    status.state = state_of_endpoint(description);
    // Whoever asked for this version did not wait for it.
    if (const uint64_t served = served_in(description); served != 0 && served != ledger_.current)
      status.previous = std::exchange(status.current, version(served));
  } catch (const Error& error) {
    log::warn("the endpoint {} is out of sight: {}", status.name, error.what());
  }
  return status;
}

Prediction HostedEndpoint::predict(std::string_view body, const std::string& content_type,
                                   const std::string& accept) const {
  const HttpReply reply = Aws(region()).invoke(folder_.name(), body, content_type, accept);
  return {reply.body, reply.header("content-type"), ledger_.current};
}

json HostedEndpoint::settle() {
  for (const Stopwatch clock;;) {
    json description = describe();
    const std::string state = state_of_endpoint(description);
    const uint64_t served = served_in(description);
    if (!description.is_null() && served == 0) {
      throw Error("SageMaker has an endpoint named {} that serves no model from here",
                  quote(folder_.name()))
          .with_hint("choose another name");
    }
    if (state == "serving" && served != ledger_.current) {
      ledger_.previous = std::exchange(ledger_.current, served);
      save();
    }
    if (state != "starting" && state != "updating" && state != "deleting") return description;
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::clamp(clock.seconds() / 5, 0.2, 10.0)));
  }
}

void HostedEndpoint::switch_to(uint64_t number) {
  const bool is_there = !settle().is_null();
  log::info("Waiting for SageMaker to start version {}, which takes minutes", number);
  // Either may have been sent twice, so it is the description that tells how it went.
  Aws(region()).sagemaker(
      is_there ? "UpdateEndpoint" : "CreateEndpoint",
      {{"EndpointName", folder_.name()}, {"EndpointConfigName", model(number)->resource}},
      {kExistsAlready, "in-progress"});
  const json description = settle();
  if (state_of_endpoint(description) == "serving" && ledger_.current == number) return;
  throw Error("SageMaker could not start version {}: {}{}", number,
              description.is_null() ? "the endpoint was deleted"
                                    : printable(description.value("FailureReason", "no reason")),
              state_of_endpoint(description) == "serving"
                  ? fmt::format("\nVersion {} goes on serving.", ledger_.current)
                  : "")
      .with_hint("its log is in CloudWatch, as /aws/sagemaker/Endpoints/{}", folder_.name())
      .as_failure();
}

void HostedEndpoint::update(const Deployment& deployment) {
  if (!ledger_.models.empty()) settle();
  HostedModel fresh{.number = ++ledger_.highest};
  fresh.resource =
      fmt::format("{:.40}-{:.8}-{}", folder_.name(), folder_.record().id, fresh.number);
  remove_tree(folder_.folder_of(fresh.number));
  const std::string uri =
      settle_model(folder_, deployment, ledger_.given, model(ledger_.current), fresh);
  ledger_.models.push_back(fresh);
  // Nothing is listed or created unless SageMaker can be asked, and the name is this folder's.
  settle();
  save();
  create_model(folder_, fresh, uri);
  switch_to(fresh.number);
  keep_only({ledger_.current, ledger_.previous});
}

void HostedEndpoint::rollback() {
  settle();
  if (ledger_.previous == 0)
    throw Error("the endpoint {} has no previous version", quote(folder_.name()));
  switch_to(ledger_.previous);
}

void HostedEndpoint::keep_only(std::initializer_list<uint64_t> numbers) {
  for (const HostedModel& one : std::vector(ledger_.models)) {
    if (std::ranges::contains(numbers, one.number)) continue;
    const Aws aws(one.spec.region);
    aws.if_there("DeleteEndpointConfig", {{"EndpointConfigName", one.resource}});
    aws.if_there("DeleteModel", {{"ModelName", one.resource}});
    remove_tree(folder_.folder_of(one.number));
    std::erase_if(ledger_.models, [&](const auto& other) { return other.number == one.number; });
    save();
  }
}

void HostedEndpoint::remove() {
  if (!ledger_.models.empty() && served_in(describe()) != 0) {
    // SageMaker deletes no endpoint that it is changing.
    settle();
    Aws(region()).if_there("DeleteEndpoint", {{"EndpointName", folder_.name()}});
  }
  keep_only({});
}

}  // namespace fitmill::jobs
