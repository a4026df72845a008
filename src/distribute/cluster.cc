#include "distribute/cluster.h"

#include <algorithm>

#include "fitmill/base/json.h"

namespace fitmill::distribute {
namespace {

constexpr size_t kMostServers = 64;
constexpr size_t kMostWorkers = 1024;
constexpr size_t kShortestToken = 16;

std::string host_of(const std::string& address) { return address.substr(0, address.rfind(':')); }

// Vertex AI numbers its pools.
std::string kind_of(const std::string& type) {
  const std::map<std::string, std::string> kinds{{"master", "chief"},
                                                 {"workerpool0", "chief"},
                                                 {"workerpool1", "worker"},
                                                 {"workerpool2", "ps"},
                                                 {"workerpool3", "evaluator"}};
  const std::string kind = kinds.contains(type) ? kinds.at(type) : type;
  if (kind == "chief" || kind == "worker" || kind == "ps" || kind == "evaluator") return kind;
  throw Error("there is no role {}", quote(type))
      .with_hint("use chief, master, worker, ps or evaluator");
}

void check_address(const std::string& address) {
  const size_t colon = address.rfind(':');
  if (colon == std::string::npos || colon == 0 ||
      parse<uint16_t>(address.substr(colon + 1)).value_or(0) == 0 || address.contains('/'))
    throw Error("expected HOST:PORT, got {}", quote(address));
}

std::optional<Cluster> read(const nlohmann::json& spec) {
  std::map<std::string, std::vector<std::string>> addresses;
  const nlohmann::json pools = spec.value("cluster", nlohmann::json::object());
  for (const auto& [type, listed] : pools.items()) {
    for (const std::string& address : listed.get<std::vector<std::string>>()) {
      check_address(address);
      addresses[kind_of(type)].push_back(address);
    }
  }
  Cluster cluster{addresses["chief"], addresses["ps"], !addresses["evaluator"].empty()};
  std::ranges::copy(addresses["worker"], std::back_inserter(cluster.workers));
  if (cluster.servers.empty() && cluster.workers.size() <= 1) return std::nullopt;
  if (cluster.servers.empty() || cluster.servers.size() > kMostServers || cluster.workers.empty() ||
      cluster.workers.size() > kMostWorkers || addresses["chief"].size() > 1 ||
      addresses["evaluator"].size() > 1) {
    throw Error(
        "a cluster has 1 to {} of `ps`, 1 to {} workers with the chief, and at most one chief and "
        "one evaluator",
        kMostServers, kMostWorkers);
  }

  const std::string kind = kind_of(spec.at("task").at("type"));
  cluster.index = count_in(spec["task"].value("index", nlohmann::json(0)));
  if (cluster.index >= (kind == "evaluator" ? 1 : addresses[kind].size()))
    throw Error("the cluster has no {} {}", kind, cluster.index);
  if (kind == "ps") cluster.role = Cluster::Role::kServer;
  if (kind == "worker") cluster.index += addresses["chief"].size();
  if (kind == "evaluator") {
    cluster.role = Cluster::Role::kEvaluator;
    cluster.index = cluster.workers.size();
  }
  return cluster;
}

}  // namespace

std::optional<Cluster> Cluster::from(const Environment& environment) {
  const auto value_of = [&](const char* name) {
    return environment.contains(name) ? environment.at(name) : "";
  };
  const char* const variable = value_of("TF_CONFIG").empty() ? "CLUSTER_SPEC" : "TF_CONFIG";
  if (value_of(variable).empty()) return std::nullopt;
  std::optional<Cluster> cluster;
  try {
    cluster = read(parse_json(value_of(variable)));
  } catch (const Error& error) {
    throw error.at({variable});
  } catch (const nlohmann::json::exception&) {
    throw Error(Location{variable}, "this does not describe a cluster: {}",
                quote(value_of(variable)))
        .with_hint(
            R"(write it as {{"cluster": {{"chief": ["a:2222"], "ps": ["b:2222"]}}, "task": {{"type": "ps", "index": 0}}}})");
  }
  if (!cluster) return cluster;
  cluster->token = value_of(kTokenVariable);
  if (cluster->token.size() < kShortestToken) {
    throw Error("parameter servers need a secret of {} characters or more in {}", kShortestToken,
                kTokenVariable)
        .with_hint("give every process the same one, such as `openssl rand -hex 16` makes");
  }
  return cluster;
}

std::string Cluster::name_of_rank(size_t rank) const {
  if (rank == workers.size()) return "the evaluator";
  return fmt::format("{} at {}", rank == 0 ? "the chief" : "the worker", printable(workers[rank]));
}

std::string Cluster::name_of_server(size_t server) const {
  return fmt::format("ps {} at {}", server, printable(servers[server]));
}

size_t Cluster::neighbours() const {
  if (role == Role::kEvaluator) return 1;
  const std::vector<std::string>& peers = role == Role::kServer ? servers : workers;
  return std::ranges::count(peers, host_of(peers[index]), host_of);
}

std::string Cluster::listening_address() const {
  const std::string& address = servers[index];
  const std::string host = host_of(address);
  const bool is_loopback = host.starts_with("127.") || host == "localhost" || host == "[::1]";
  return is_loopback ? address : "[::]" + address.substr(host.size());
}

}  // namespace fitmill::distribute
