#include "jobs/isolation.h"

#include <re2/re2.h>

#include "fitmill/base/text.h"
#include "jobs/agent/sandbox.h"
#include "jobs/entry.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// A script that wrote to the machine's own /opt/ml would seem to succeed, and leave no model.
void refuse_fixed_paths(const Plan& plan) {
  static const RE2 kFixed("^[^#]*/opt/ml", RE2::Latin1);
  static const RE2 kFallback("SM_|environ|getenv", RE2::Latin1);
  const std::vector<std::string> lines = split(entry_source(plan), '\n');
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!RE2::PartialMatch(lines[i], kFixed) || RE2::PartialMatch(lines[i], kFallback)) continue;
    throw Error(Location{entry_file(plan), i + 1},
                "the script names /opt/ml, and this system allows no private mount namespace to "
                "put that in")
        .with_hint(
            "read SM_MODEL_DIR and SM_CHANNEL_* instead, or allow unprivileged user namespaces; "
            "--isolation off runs the script as it is");
  }
}

// A host's own /opt/ml would hide them.
void refuse_hidden_paths(const Plan& plan) {
  for (const fs::path& path :
       {plan.folder, plan.output_dir, plan.checkpoint_dir, fs::path(plan.spec.python)}) {
    if (path.string().starts_with(std::string(kContractRoot) + '/'))
      throw Error(Location{path}, "the job has its own /opt/ml, so it cannot use this")
          .with_hint(
              "choose another path; the checkpoint dir is at /opt/ml/checkpoints in any case");
  }
}

}  // namespace

void choose_isolation(Plan& plan) {
  const bool wants_isolation = plan.spec.isolation == "auto" && !plan.spec.runs_engine();
  plan.isolated = wants_isolation && Sandbox::create();
  if (wants_isolation && !plan.isolated) refuse_fixed_paths(plan);
  if (plan.isolated) refuse_hidden_paths(plan);
}

}  // namespace fitmill::jobs
