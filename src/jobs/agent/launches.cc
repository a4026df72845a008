#include "jobs/agent/launches.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "fitmill/base/cores.h"
#include "fitmill/base/range.h"
#include "jobs/agent/contract.h"
#include "jobs/engine_job.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

std::vector<std::string> entry_command(const Plan& plan, const Host& host) {
  const fs::path file = host.visible_root / "code" / plan.entry;
  if (plan.kind == EntryKind::kShell) return {"/bin/sh", file};
  if (plan.kind == EntryKind::kProgram) return {file};
  std::vector<std::string> command{python_of(plan)};
  if (plan.spec.distribution == "mpi") command.push_back(JobFolder(plan).helpers() / "run_rank.py");
  if (plan.kind == EntryKind::kModule) command.emplace_back("-m");
  command.push_back(plan.entry);
  return command;
}

void prepend(const Plan& plan, const char* name, const fs::path& folder, Environment& variables) {
  const std::string rest =
      variables.contains(name) ? variables[name] : given_variable(plan, name).value_or("");
  variables[name] = folder.string() + (rest.empty() ? "" : ":" + rest);
}

// The entry on one host, as it runs with no distribution.
Launch script_on(const Plan& plan, const Host& host, const Post& master) {
  const JobSpec& spec = plan.spec;
  Contract contract(plan, host);
  Launch launch{.name = host.name,
                .host = host.index,
                .arguments = entry_command(plan, host),
                .folder = host.visible_root / "code"};
  std::ranges::move(contract.arguments, std::back_inserter(launch.arguments));

  Environment& variables = launch.variables;
  for (const auto& [name, value] : spec.env) variables[name] = as_visible(host, value);
  variables.merge(contract.variables);
  variables.insert({{"PYTHONUNBUFFERED", "1"},
                    {"PWD", launch.folder},
                    {"MASTER_ADDR", master.address},
                    {"MASTER_PORT", std::to_string(master.ports[2])},
                    {"GLOO_SOCKET_IFNAME", host.interface},
                    {"NCCL_SOCKET_IFNAME", host.interface}});
  if (spec.framework == "chainer")
    prepend(plan, "PYTHONPATH", JobFolder(plan).helpers(), variables);
  prepend(plan, "PYTHONPATH", launch.folder, variables);
  if (!spec.python.empty()) prepend(plan, "PATH", fs::path(spec.python).parent_path(), variables);
  if (spec.has_requirements()) prepend(plan, "PATH", python_of(plan).parent_path(), variables);
  // MPI numbers the ranks of one machine together, so each must see all of its GPUs.
  if (spec.instances > 1 && spec.distribution != "mpi" && !host.gpus.empty())
    variables["CUDA_VISIBLE_DEVICES"] = fmt::to_string(fmt::join(host.gpus, ","));
  return launch;
}

Launch engine_on(const Plan& plan, const Host& host) {
  return {.name = host.name,
          .host = host.index,
          .arguments = engine_command(plan, host.root / kEngineConfig),
          .folder = plan.spec.source_dir,
          .variables = plan.spec.env};
}

// Fills each host in turn.
std::vector<Launch> as_ranks(const std::vector<Launch>& scripts, size_t per_host, size_t count) {
  std::vector<Launch> ranks;
  for (size_t rank = 0; rank < count; ++rank)
    ranks.emplace_back(scripts[rank / per_host]).name += fmt::format(" rank {}", rank);
  return ranks;
}

void add_torch_variables(const Plan& plan, size_t per_host, int64_t attempt,
                         std::vector<Launch>& ranks) {
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    const auto set = [&](const char* name, const auto& value) {
      ranks[rank].variables[name] = fmt::to_string(value);
    };
    set("RANK", rank);
    set("WORLD_SIZE", ranks.size());
    set("LOCAL_RANK", rank % per_host);
    set("LOCAL_WORLD_SIZE", per_host);
    set("GROUP_RANK", rank / per_host);
    set("GROUP_WORLD_SIZE", plan.spec.instances);
    set("ROLE_NAME", "default");
    set("ROLE_RANK", rank);
    set("ROLE_WORLD_SIZE", ranks.size());
    set("TORCHELASTIC_RUN_ID", plan.spec.name);
    set("TORCHELASTIC_RESTART_COUNT", attempt - 1);
    set("TORCHELASTIC_MAX_RESTARTS", plan.spec.retries);
    ranks[rank].variables.emplace(
        "TORCH_NCCL_ASYNC_ERROR_HANDLING",
        given_variable(plan, "TORCH_NCCL_ASYNC_ERROR_HANDLING").value_or("1"));
    // So rank 0 keeps the store.
    set("TORCHELASTIC_USE_AGENT_STORE", "False");
  }
}

// The first host is the master and the others are workers. Each has a server too.
std::vector<Launch> with_servers(const Plan& plan, std::vector<Launch> launches,
                                 std::span<const Post> posts) {
  const size_t hosts = launches.size();
  launches.reserve(2 * hosts);
  launches.front().duty = Duty::kChief;
  for (size_t host = 0; host < hosts; ++host) {
    Launch& server = launches.emplace_back(launches[host]);
    server.name += " ps";
    server.duty = Duty::kServer;
    server.variables["CUDA_VISIBLE_DEVICES"] = "-1";
    if (plan.spec.framework == "tensorflow")
      server.arguments = {python_of(plan), JobFolder(plan).helpers() / "parameter_server.py"};
  }
  json cluster;
  std::vector<json> tasks;
  for (size_t i = 0; i < launches.size(); ++i) {
    const char* const script_type = i == 0 ? "master" : "worker";
    const char* const type = i < hosts ? script_type : "ps";
    tasks.push_back({{"type", type}, {"index", cluster[type].size()}});
    const auto& [address, ports] = posts[launches[i].host];
    cluster[type].push_back(fmt::format(
        "{}:{}", address.contains(':') ? "[" + address + "]" : address, ports[i < hosts ? 0 : 1]));
  }
  for (size_t i = 0; i < launches.size(); ++i)
    launches[i].variables["TF_CONFIG"] =
        json{{"cluster", cluster}, {"task", tasks[i]}, {"environment", "cloud"}}.dump();
  return launches;
}

std::vector<Launch> distribute(const Plan& plan, const std::vector<Host>& hosts, int64_t attempt,
                               std::span<const Post> posts) {
  const JobSpec& spec = plan.spec;
  std::vector<Launch> scripts;
  scripts.reserve(hosts.size());
  for (const Host& host : hosts)
    scripts.push_back(spec.runs_engine() ? engine_on(plan, host) : script_on(plan, host, posts[0]));
  if (spec.distribution == "parameter-server") return with_servers(plan, std::move(scripts), posts);
  if (spec.distribution == "none") return scripts;

  size_t per_host = spec.processes_per_host;
  if (per_host == 0)
    per_host = spec.processes > 0
                   ? divide_up(spec.processes, hosts.size())
                   : std::max<size_t>(1, spec.runs_engine() ? 0 : hosts[0].gpus.size());
  std::vector<Launch> ranks =
      as_ranks(scripts, per_host, spec.processes > 0 ? spec.processes : per_host * hosts.size());
  if (spec.distribution == "torch") add_torch_variables(plan, per_host, attempt, ranks);
  return ranks;
}

}  // namespace

std::vector<Launch> plan_launches(const Plan& plan, int64_t attempt, std::span<const Post> posts) {
  const std::vector<Host> hosts = hosts_of(plan);
  std::vector<Launch> launches = distribute(plan, hosts, attempt, posts);
  if (plan.spec.runs_engine()) return launches;
  const size_t workers = std::ranges::count_if(launches, [&](const Launch& launch) {
    return launch.duty != Duty::kServer && (!plan.station || launch.host == plan.station->host);
  });
  const size_t cores = plan.station ? hosts[0].cores : available_cores();
  for (Launch& launch : launches) {
    launch.variables["FITMILL_ATTEMPT"] = std::to_string(attempt);
    // Otherwise each would start a thread for every core.
    if ((workers > 1 || cores < available_cores()) && !given_variable(plan, "OMP_NUM_THREADS"))
      launch.variables["OMP_NUM_THREADS"] =
          std::to_string(std::max<size_t>(1, cores / std::max<size_t>(1, workers)));
  }
  return launches;
}

Environment inherited_environment(const Plan& plan) {
  Environment environment = own_environment();
  std::erase_if(environment, [](const auto& variable) {
    const std::string& name = variable.first;
    return name.starts_with("SM_CHANNEL_") || name.starts_with("SM_HP_") || name == "TF_CONFIG" ||
           name == "RANK" || name == "LOCAL_RANK" || name == "WORLD_SIZE";
  });
  for (const Environment* const given : {&plan.spec.env, &plan.secrets}) {
    for (const auto& [name, value] : *given) environment[name] = value;
  }
  environment[kJobIdVariable] = plan.id;
  return environment;
}

fs::path python_of(const Plan& plan) {
  return plan.spec.has_requirements() ? JobFolder(plan).environment() / "bin/python"
                                      : fs::path(plan.spec.python);
}

}  // namespace fitmill::jobs
