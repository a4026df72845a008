#include "jobs/steps/recipe.h"

#include <re2/re2.h>

#include "fitmill/base/checksum.h"
#include "fitmill/base/file.h"
#include "fitmill/base/json.h"
#include "fitmill/jobs/backend.h"
#include "fitmill/jobs/names.h"
#include "fitmill/storage/listing.h"
#include "fitmill/storage/uri.h"
#include "jobs/entry.h"
#include "jobs/job_folder.h"
#include "jobs/paths.h"
#include "jobs/secrets.h"
#include "jobs/snapshot.h"
#include "jobs/spec_check.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

std::string absolute_uri(const std::string& uri) {
  JobSpec holder{.output = uri};
  anchor_paths(holder, fs::current_path());
  return holder.output;
}

bool lies_in(const std::string& uri, const std::string& folder) {
  if (is_remote(uri) || is_remote(folder)) return below(uri, "").starts_with(below(folder, ""));
  return !path_within(uri, folder).empty();
}

// Outputs among the inputs would change the identity, and inputs among the outputs would be moved.
void check_apart(const std::string& job_dir, const std::string& other, const std::string& what) {
  if (other.empty() || (!lies_in(job_dir, other) && !lies_in(other, job_dir))) return;
  throw Error(Location{job_dir}, "the job dir overlaps {}, {}", what, printable(other))
      .with_hint("give the step a folder of its own");
}

void add_step_package(StepSpec& step) {
  JobSpec& job = step.job;
  static const RE2 kModule(R"([\pL_][\pL\pN_-]*(\.[\pL_][\pL\pN_-]*)*)");
  if (!RE2::FullMatch(job.entry, kModule) || job.entry.ends_with(".py")) {
    throw Error("{} is not the name of a module", quote(job.entry))
        .with_hint("for models/main.py, give models.main and the package path models");
  }
  job.module = true;
  if (step.package_path.empty()) return;
  check_local(step.package_path);
  const fs::path package = absolute_uri(step.package_path);
  const Plan beside{{.spec = {.entry = job.entry, .dependencies = {package}}}, EntryKind::kModule};
  if (entry_file(beside).empty()) {
    throw Error(Location{package}, "this package has no module {}", quote(job.entry))
        .with_hint("the module's name starts with the folder's, as in {}.main",
                   printable(package.filename().string()));
  }
  job.dependencies.push_back(package);
}

// Such as bq://, which only the module can read.
bool is_opaque(const std::string& uri) {
  return is_remote(uri) && !uri.starts_with("s3://") && !uri.starts_with("gs://");
}

std::vector<FileInfo> files_of_input(const std::string& uri, bool require_success) {
  if (is_opaque(uri)) return {{.path = uri}};
  if (!find_file(below(uri, kStepRecordName)))
    return list_files({&uri, 1}, require_success ? Marker::kSuccess : Marker::kNone);
  // Another step's marker is written anew whenever its outputs are.
  const JobDir earlier(uri);
  const std::optional<StepResult> result = earlier.result(earlier.record().value_or(StepRecord()));
  if (!result) throw Error(Location{uri}, "the step that writes this has not completed");
  return {{.path = below(uri, result->job)}};
}

}  // namespace

StepSpec settle_step(StepSpec step, const fs::path& home) {
  if (step.job_dir.empty()) throw Error("the step has no job dir");
  add_step_package(step);
  JobSpec& job = step.job;
  anchor_paths(job, fs::current_path());
  step.job_dir = absolute_uri(step.job_dir);
  if (is_remote(step.job_dir)) {
    bucket_of(step.job_dir);
  } else if (fs::exists(step.job_dir) && !fs::is_directory(step.job_dir)) {
    throw Error(Location{step.job_dir}, "this is not a folder");
  }

  const auto check_reachable = [&](const std::string& uri) {
    if (!is_remote(uri) && backend_named(job.backend).is_cloud())
      throw Error(Location{uri}, "a job on {} cannot reach this", job.backend)
          .with_hint("keep the job dir and the inputs in a bucket");
  };
  check_reachable(step.job_dir);
  for (auto& [name, uri] : step.inputs) {
    if (name.empty() || name.starts_with('-') || name.contains('=') || name == "job-dir")
      throw Error("{} cannot be the name of an input", quote(name));
    if (uri.empty()) throw Error("the input {} has no path", quote(name));
    uri = absolute_uri(uri);
    check_reachable(uri);
    check_apart(step.job_dir, uri, "the input " + quote(name));
  }
  for (const auto& [name, channel] : job.inputs)
    check_apart(step.job_dir, channel.uri, "the channel " + quote(name));
  for (const std::string& code : job.dependencies) check_apart(step.job_dir, code, "the code");
  check_apart(step.job_dir, job.source_dir, "the code");
  check_apart(step.job_dir, home, "Fitmill's home");
  return step;
}

JobSpec job_of_step(const StepSpec& step) {
  JobSpec job = step.job;
  job.name = unique_name(job.name.empty() ? job.entry : job.name);
  job.arguments.clear();
  for (const auto& [name, uri] : step.inputs)
    job.arguments.push_back(fmt::format("--{}={}", name, uri));
  job.arguments.push_back("--job-dir=" + step.job_dir);
  job.arguments.append_range(step.job.arguments);
  if (job.output.empty()) job.output = below(step.job_dir, "_jobs");
  if (job.checkpoint_dir.empty()) job.checkpoint_dir = below(step.job_dir, "_checkpoints");
  if (job.model_dir.empty()) job.model_dir = kNone;
  return job;
}

std::string checksum_of_inputs(const StepSpec& step) {
  std::vector<StepInput> inputs = step.inputs;
  for (const auto& [name, channel] : step.job.inputs) inputs.push_back({name, channel.uri});
  // Only the order of those that share a name can matter to the module.
  std::ranges::stable_sort(inputs, {}, &StepInput::name);
  std::string listing;
  for (const auto& [name, uri] : inputs) {
    for (const FileInfo& file : files_of_input(uri, step.require_success))
      listing += fmt::format("{:?} {:?} {} {}\n", name, file.path, file.size, file.modified_ns);
  }
  return checksum_of(listing);
}

StepIdentity identify_step(const StepSpec& step, const std::string& inputs, const fs::path& home) {
  Plan plan{{.spec = step.job, .folder = JobFolder(home, "step").path()}};
  JobSpec& job = plan.spec;
  job.name.clear();
  check_values(job);
  resolve_entry(plan);
  std::string code = job.entry;
  for (const Tree::File& file : list_snapshot(plan).files)
    code +=
        fmt::format("\n{:?} {}", file.name, checksum_of(File(file.source).read_all(UINT32_MAX)));

  // A new password does not make a new model.
  std::erase_if(job.env, [&](const auto& variable) {
    return looks_secret(variable.first, variable.second) ||
           std::ranges::contains(job.secrets, variable.first);
  });
  const auto parameters =
      nlohmann::json::array({job.hyperparameters, job.arguments, job.env, job.requirements,
                             job.image, job.framework_version, job.python_version});
  return {{"code", checksum_of(code)},
          {"parameters", checksum_of(json_text(parameters))},
          {"inputs", inputs}};
}

}  // namespace fitmill::jobs
