#pragma once

#include "fitmill/jobs/plan.h"

namespace fitmill::jobs {

/// kubectl, held to one cluster and namespace.
struct Kubectl {
  /// Empty inside a pod.
  std::string context;
  std::string space;

  /// With the present context, and the spec's namespace or else the context's.
  static Kubectl for_spec(const JobSpec& spec);

  // NOLINTNEXTLINE(*-nodiscard)
  std::string run(std::vector<std::string> arguments, std::string_view input = {}) const;
  [[nodiscard]] nlohmann::json get(std::vector<std::string> arguments,
                                   std::string_view input = {}) const;

  /// Appends to the job's log what `pods` have logged since `cursors`, and moves those on.
  void append_logs(const JobRecord& job, std::span<const std::string> pods,
                   nlohmann::json& cursors) const;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Kubectl, context, space)
};

}  // namespace fitmill::jobs
