#include "jobs/planning.h"

#include <fmt/chrono.h>
#include <re2/re2.h>

#include <random>

#include "distribute/cluster.h"
#include "fitmill/base/text.h"
#include "fitmill/storage/uri.h"
#include "jobs/engine_job.h"
#include "jobs/entry.h"
#include "jobs/job_folder.h"
#include "jobs/output_dir.h"
#include "jobs/paths.h"
#include "jobs/secrets.h"
#include "jobs/snapshot.h"
#include "jobs/spec_check.h"
#include "jobs/store.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// Such as train-0104-1811-3fa2c1, with the month, day and time in UTC.
std::string default_name(const Plan& plan) {
  const fs::path entry = plan.kind == EntryKind::kEngine ? "engine" : plan.entry;
  std::string stem = plan.kind == EntryKind::kModule ? entry : entry.stem();
  std::ranges::replace_if(
      stem, [](char c) { return !is_digit(c) && ((c | 32) < 'a' || (c | 32) > 'z'); }, '-');
  stem = stem.substr(std::min(stem.find_first_not_of('-'), stem.size()), 40);
  return fmt::format("{}-{:%m%d-%H%M}-{}", stem.empty() ? "job" : stem,
                     std::chrono::system_clock::now(), plan.id.substr(0, 6));
}

void check_paths(const JobSpec& spec) {
  const auto check_readable = [](const std::string& path, const std::string& what) {
    check_local(path);
    checked(access(path.c_str(), R_OK), "read " + what, path);
    if (!fs::is_directory(path) && !fs::is_regular_file(path))
      throw Error(Location{path}, "{} is not a folder or an ordinary file", what);
  };
  if (!spec.source_dir.empty()) check_readable(spec.source_dir, "the source dir");
  for (const std::string& dependency : spec.dependencies)
    check_readable(dependency, "the dependency");
  // A store is not asked: the job may have credentials that its submitter lacks.
  for (const auto& [name, channel] : spec.inputs) {
    is_remote(channel.uri) ? (void)bucket_of(channel.uri)
                           : check_readable(channel.uri, "the input " + quote(name));
  }
  for (const std::string& folder : {spec.source_dir, spec.output, spec.checkpoint_dir}) {
    if (is_remote(folder)) bucket_of(folder);
    if (fs::exists(folder) && !fs::is_directory(folder))
      throw Error(Location{folder}, "this is not a folder");
  }
}

// SageMaker gives every TensorFlow script --model_dir. One that merely imports TensorFlow would
// refuse an option that it does not know.
bool takes_model_dir(const Plan& plan, bool framework_is_stated) {
  const JobSpec& spec = plan.spec;
  if (spec.framework != "tensorflow" || spec.hyperparameters.contains("model_dir")) return false;
  return framework_is_stated || entry_source(plan).contains("--model_dir");
}

}  // namespace

std::string new_id() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}", source(), source());
}

Plan make_plan(JobSpec given, const fs::path& home) {
  Plan plan{{.spec = std::move(given), .id = new_id(), .submitted = time_now()}};
  JobSpec& spec = plan.spec;
  check_values(spec);
  if (spec.runs_engine() && spec.settings.empty())
    throw Error("the job has nothing to run")
        .with_hint("give it an entry, or the engine's settings");
  if (!spec.runs_engine() && !spec.settings.empty()) {
    throw Error("{} is a setting of the engine, which a script does not read",
                quote(spec.settings.begin().key()))
        .with_hint("give a script its own values with --hp");
  }
  anchor_paths(spec, fs::current_path());
  check_paths(spec);
  separate_secrets(plan);

  const bool framework_is_stated = !spec.framework.empty() || !spec.image.empty();
  spec.runs_engine() ? resolve_engine_spec(spec) : resolve_entry(plan);
  if (spec.distribution == "auto")
    spec.distribution = spec.framework == "chainer" && spec.instances > 1 ? "mpi" : "none";
  check_distribution(spec);
  if (spec.runs_engine() && spec.distribution == "parameter-server")
    plan.secrets[distribute::kTokenVariable] = new_id() + new_id();

  const Store store = Store::open(home);
  // In a sweep of thousands a minute, made-up names do come twice.
  while (spec.name.empty()) {
    plan.id = new_id();
    if (const std::string name = default_name(plan); !store.find(name)) spec.name = name;
  }
  store.check_unused(spec.name);
  plan.folder = JobFolder(home, spec.name).path();
  plan.output_dir = choose_output_dir(spec, home);
  plan.checkpoint_dir =
      spec.checkpoint_dir.empty() ? plan.output_dir / "checkpoints" : fs::path(spec.checkpoint_dir);
  if (is_remote(spec.checkpoint_dir) && !spec.runs_engine())
    plan.checkpoint_dir = plan.folder / "checkpoints";
  if (spec.model_dir != kNone) plan.model_dir = spec.model_dir;
  if (spec.model_dir.empty() && takes_model_dir(plan, framework_is_stated))
    plan.model_dir = plan.output_dir / "model";

  list_snapshot(plan);
  if (spec.runs_engine()) check_with_engine(plan);
  return plan;
}

}  // namespace fitmill::jobs
