#include "fitmill/jobs/endpoint.h"

#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "fitmill/base/descendants.h"
#include "fitmill/base/file.h"
#include "fitmill/base/log.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/text.h"
#include "jobs/endpoints/staging.h"
#include "jobs/job_folder.h"
#include "jobs/planning.h"
#include "jobs/sagemaker/hosted_endpoint.h"
#include "jobs/spec_check.h"
#include "jobs/tree.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// A server lets requests finish for 30 s.
constexpr double kStopSeconds = 35;

fs::path folder_for(const std::string& name, const fs::path& home) {
  check_name(name, "an endpoint");
  return fs::absolute(home).lexically_normal() / "endpoints" / name;
}

void pause() { std::this_thread::sleep_for(std::chrono::milliseconds(5)); }

void start_server(const EndpointFolder& folder) {
  const Descriptor log = attend(folder.log());
  Command command{.arguments = {own_program("fitmill-guard"), own_program("fitmill-engine"),
                                "serve", "--endpoint", folder.path()},
                  .folder = "/",
                  .output = log.number()};
  command.environment[kEndpointIdVariable] = folder.record().id;
  wait_for(spawn(command));
}

void stop_server(const EndpointFolder& folder) {
  if (!is_attended(folder.log())) return;
  const std::string id = folder.record().id;
  const auto is_ours = [&](pid_t pid) { return environment_of(pid)[kEndpointIdVariable] == id; };
  // The guard, which passes it on to the server alone.
  for (const auto& [pid, parent] : list_processes()) {
    if (is_ours(pid) && !is_ours(parent)) kill(pid, SIGTERM);
  }
  for (const Stopwatch clock; is_attended(folder.log()) && clock.seconds() < kStopSeconds;) pause();
  kill_marked(kEndpointIdVariable, id);
}

// The caller holds the lock.
void switch_to(const EndpointFolder& folder, uint64_t version) {
  const std::string ticket = new_id();
  const Descriptor waiting = attend(folder.waiting());
  folder.write(EndpointFolder::Order{ticket, version});
  const uint64_t logged = fs::exists(folder.log()) ? fs::file_size(folder.log()) : 0;
  const bool was_down = !is_attended(folder.log());
  if (was_down) start_server(folder);
  while (is_attended(folder.log()) && folder.state().ticket != ticket) pause();

  const EndpointFolder::State state = folder.state();
  if (state.ticket == ticket && state.refusal.empty()) return;
  if (was_down) stop_server(folder);
  // A traceback, or the last words of a server that could not start.
  const File log(folder.log());
  std::string said(std::min<uint64_t>(log.size() - logged, 2000), '\0');
  log.read_at(log.size() - said.size(), said);
  if (state.ticket != ticket) {
    if (said.starts_with("error: ")) throw Error("{}", trim(said.substr(7)));
    throw Error("the server ended before the model answered\n{}", trim(said)).as_failure();
  }
  const size_t traceback = said.rfind("Traceback");
  const Error error("{}{}{}", state.refusal,
                    traceback == std::string::npos
                        ? ""
                        : "\n" + said.substr(traceback, said.rfind("\nRefused") - traceback),
                    was_down ? "" : fmt::format("\nVersion {} goes on serving.", state.current));
  throw state.is_failure ? Error(error).as_failure() : error;
}

void remove_folder(const fs::path& folder) {
  const fs::path aside = draft_path(folder);
  fs::rename(folder, aside);
  remove_tree(aside);
}

// Such as what a deploy left that was interrupted.
void remove_if_never_served(const EndpointFolder& folder) {
  if (!fs::exists(folder.path()) || HostedEndpoint::owns(folder)) return;
  const Descriptor lock = folder.lock();
  if (!fs::exists(folder.path()) || folder.state().current != 0) return;
  stop_server(folder);
  remove_folder(folder.path());
}

void check_options(const EndpointOptions& options) {
  if (options.backend == "sagemaker") {
    JobSpec{.instances = options.instances}.fields().check();
    if (options.host != EndpointOptions().host || options.port != 0 || !options.settings.empty())
      throw Error("host, port and settings are for an endpoint on this machine");
    return;
  }
  if (options.backend != "local")
    throw Error("the back end {} has no endpoints", quote(options.backend))
        .with_hint("choose local or sagemaker");
  check_runs_here(options.instance_type);
  if (options.instances != 1)
    throw Error("an endpoint on this machine has one instance, and not {}", options.instances)
        .with_hint("for more processes, give --workers");
}

// The caller holds the lock, in these two.
void serve_new_version(const EndpointFolder& folder, const Deployment& deployment) {
  HostedEndpoint::owns(folder) ? HostedEndpoint(folder).update(deployment)
                               : switch_to(folder, stage_version(folder, deployment));
}

// What SageMaker still has is paid for, so its folder stays until that is gone.
void undo_deploy(const EndpointFolder& folder) try {
  if (HostedEndpoint::owns(folder)) HostedEndpoint(folder).remove();
  remove_folder(folder.path());
} catch (const Error& error) {
  log::warn("{}\nRun `fitmill endpoint delete {}` to clear away what is left.", error.what(),
            folder.name());
}

std::optional<EndpointVersion> describe(const EndpointFolder& folder, uint64_t number) {
  const auto version = folder.version(number);
  return version ? std::optional(EndpointVersion{number, version->origin, version->created})
                 : std::nullopt;
}

}  // namespace

void to_json(nlohmann::json& json, const EndpointStatus& status) {
  const auto of = [](const std::optional<EndpointVersion>& version) {
    return version ? nlohmann::json{{"version", version->number},
                                    {"origin", version->origin},
                                    {"created", version->created}}
                   : nlohmann::json();
  };
  json = {{"name", status.name},
          {"state", status.state},
          {"url", status.url},
          {"has_token", status.has_token},
          {"current", of(status.current)},
          {"previous", of(status.previous)},
          {"log", status.log},
          {"backend", status.backend}};
}

Endpoint Endpoint::deploy(const std::string& name, const Deployment& deployment,
                          const EndpointOptions& options, const fs::path& home) {
  const EndpointFolder folder(folder_for(name, home));
  check_options(options);
  make_home(folder.home());
  make_folder(folder.path().parent_path());
  remove_if_never_served(folder);

  // It appears with its record and already locked, or not at all. The record holds the token.
  const EndpointFolder draft(draft_path(folder.path()));
  checked(mkdir(draft.path().c_str(), S_IRWXU), "make this folder", draft.path());
  const Descriptor lock = draft.lock();
  if (options.backend != "local") HostedEndpoint::claim(draft, options);
  draft.write(EndpointFolder::Record{.id = new_id(),
                                     .host = options.host,
                                     .port = options.port,
                                     .token = options.token,
                                     .settings = options.settings});
  if (rename(draft.path().c_str(), folder.path().c_str()) != 0) {
    remove_tree(draft.path());
    throw Error("an endpoint named {} exists already", quote(name))
        .with_hint("give it a new model with `fitmill endpoint update {}`", name);
  }
  try {
    serve_new_version(folder, deployment);
  } catch (...) {
    undo_deploy(folder);
    throw;
  }
  return Endpoint(folder.path());
}

Endpoint Endpoint::attach(const std::string& name, const fs::path& home) {
  const EndpointFolder folder(folder_for(name, home));
  (void)folder.record();
  return Endpoint(folder.path());
}

std::vector<EndpointStatus> Endpoint::list(const fs::path& home) {
  std::vector<EndpointStatus> all;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(home / "endpoints", absent)) {
    if (!entry.path().filename().string().starts_with('.'))
      all.push_back(Endpoint(fs::absolute(entry)).status());
  }
  std::ranges::sort(all, {}, &EndpointStatus::name);
  return all;
}

EndpointStatus Endpoint::status() const {
  const EndpointFolder folder(folder_);
  const EndpointFolder::Record record = folder.record();
  if (HostedEndpoint::owns(folder)) return HostedEndpoint(folder).status();
  const EndpointFolder::State state = folder.state();
  EndpointStatus status{.name = folder.name(),
                        .state = "down",
                        .has_token = !record.token.empty(),
                        .current = describe(folder, state.current),
                        .previous = describe(folder, state.previous),
                        .log = folder.log()};
  if (is_attended(folder.log())) status.state = state.current == 0 ? "starting" : "serving";
  std::string host = record.host == "0.0.0.0" ? "127.0.0.1" : record.host;
  if (host.contains(':')) host = host == "::" ? "[::1]" : "[" + host + "]";
  if (state.port != 0) status.url = fmt::format("http://{}:{}", host, state.port);
  return status;
}

void Endpoint::update(const Deployment& deployment) const {
  const EndpointFolder folder(folder_);
  const Descriptor lock = folder.lock();
  serve_new_version(folder, deployment);
}

void Endpoint::rollback() const {
  const EndpointFolder folder(folder_);
  const Descriptor lock = folder.lock();
  if (HostedEndpoint::owns(folder)) return HostedEndpoint(folder).rollback();
  if (folder.state().previous == 0)
    throw Error("the endpoint {} has no previous version", quote(folder.name()));
  switch_to(folder, folder.state().previous);
}

void Endpoint::restart() const {
  const EndpointFolder folder(folder_);
  const Descriptor lock = folder.lock();
  if (HostedEndpoint::owns(folder))
    throw Error("SageMaker restarts its own servers").with_hint("name a job or a model to swap in");
  if (folder.state().current == 0)
    throw Error("the endpoint {} has never had a model", quote(folder.name()));
  if (!is_attended(folder.log())) switch_to(folder, folder.state().current);
}

void Endpoint::delete_endpoint() const {
  const EndpointFolder folder(folder_);
  (void)folder.record();
  // First, so that a client which waits for a model to load lets go of the lock.
  stop_server(folder);
  if (!fs::exists(folder_)) return;
  const Descriptor lock = folder.lock();
  stop_server(folder);
  if (HostedEndpoint::owns(folder)) HostedEndpoint(folder).remove();
  if (fs::exists(folder_)) remove_folder(folder_);
}

}  // namespace fitmill::jobs
