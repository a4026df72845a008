#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fitmill/base/process.h"

namespace fitmill::distribute {

inline constexpr const char* kTokenVariable = "FITMILL_CLUSTER_TOKEN";

/// The processes of a run on parameter servers, and which of them this is.
struct Cluster {
  enum class Role : uint8_t { kWorker, kServer, kEvaluator };

  /// Each is HOST:PORT. The first worker is the chief, and only servers listen.
  std::vector<std::string> workers;
  std::vector<std::string> servers;
  bool lists_evaluator = false;
  Role role = Role::kWorker;
  /// Among the servers, or else the rank, where an evaluator comes after the workers.
  size_t index = 0;
  std::string token;

  /// Reads TF_CONFIG, or else CLUSTER_SPEC. Nothing if neither names more than this process.
  static std::optional<Cluster> from(const Environment& environment);

  [[nodiscard]] std::string name_of_rank(size_t rank) const;
  [[nodiscard]] std::string name_of_server(size_t server) const;

  /// Those of this one's role on its machine, with it.
  [[nodiscard]] size_t neighbours() const;

  /// For a server: its own address if that is a loopback one, and else its port on all interfaces.
  [[nodiscard]] std::string listening_address() const;
};

}  // namespace fitmill::distribute
