#include "fitmill/base/error.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/backend.h"
#include "jobs/kubernetes/kubernetes_backend.h"
#include "jobs/local/local_backend.h"
#include "jobs/sagemaker/sagemaker_backend.h"
#include "jobs/slurm/slurm_backend.h"
#include "jobs/vertex/vertex_backend.h"

namespace fitmill::jobs {

const Backend& backend_named(const std::string& name) {
  using Finder = const Backend& (*)();
  static const std::map<std::string, Finder> kBackends{{"kubernetes", kubernetes_backend},
                                                       {"local", local_backend},
                                                       {"sagemaker", sagemaker_backend},
                                                       {"slurm", slurm_backend},
                                                       {"vertex", vertex_backend}};
  if (const auto found = kBackends.find(name); found != kBackends.end()) return found->second();
  std::vector<std::string> names;
  names.reserve(kBackends.size());
  for (const auto& [known, finder] : kBackends) names.push_back(known);
  throw Error("there is no back end {}", quote(name))
      .with_hint("choose from {}", quote_some(names));
}

}  // namespace fitmill::jobs
