#include "jobs/cloud/scripts.h"

#include <re2/re2.h>

#include "fitmill/base/text.h"
#include "fitmill/storage/uri.h"
#include "jobs/helpers.h"
#include "jobs/job_folder.h"
#include "jobs/paths.h"
#include "jobs/secrets.h"
#include "jobs/spec_check.h"

namespace fitmill::jobs {

void check_for_cloud(const Plan& plan, std::string_view scheme) {
  const JobSpec& spec = plan.spec;
  if (spec.runs_engine() || std::filesystem::path(plan.entry).is_absolute()) {
    throw Error("the back end {} runs a script or a module, and not {}", spec.backend,
                spec.runs_engine() ? "the engine" : "this machine's " + quote(plan.entry))
        .with_hint("submit a script that runs it, in an --image that has it");
  }
  if (!spec.secrets.empty() || Masker(plan).masked(plan).spec != spec) {
    throw Error(
        "{} shows a job's variables and arguments to all who can see the job, so it is given no "
        "secret{}",
        spec.backend, spec.secrets.empty() ? "" : " such as " + quote(spec.secrets[0]))
        .with_hint("have the script read it from the cloud's secret manager");
  }
  refuse_unused(spec, {"retries", "grace", "cpus", "memory", "partition", "account",
                       "sbatch_options", "namespace", "pod_template"});

  const auto require = [&](const std::string& uri, const std::string& what) {
    if (uri.starts_with(scheme)) return;
    throw Error("on {}, {} must be in a bucket{}", spec.backend, what,
                uri.empty() ? "" : ", and is " + quote(uri))
        .with_hint("give a URI that starts with {}", scheme);
  };
  require(spec.output, "--output");
  for (const auto& [name, channel] : spec.inputs) require(channel.uri, "the input " + quote(name));
  if (!spec.checkpoint_dir.empty()) require(spec.checkpoint_dir, "the checkpoint dir");
  if (!spec.model_dir.empty() && spec.model_dir != kNone &&
      !spec.model_dir.starts_with(kContractRoot))
    require(spec.model_dir, "the model dir");
}

void check_place(const char* key, const std::string& value) {
  static const RE2 kRegion("[a-z0-9-]+");
  // A project may be in a domain, as in example.com:ads.
  static const RE2 kProject("([a-z0-9.-]+:)?[a-z0-9-]+");
  if (!RE2::FullMatch(value, std::string_view(key) == "project" ? kProject : kRegion))
    throw Error("{} cannot be a {}", quote(value), key)
        .with_hint("use small letters, digits and hyphens");
}

std::map<std::string, std::string> tags_of(const JobSpec& spec) {
  std::map<std::string, std::string> tags;
  for (const std::string& tag : spec.tags) {
    const size_t equals = tag.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw Error("tags: expected KEY=VALUE, got {}", quote(tag));
    tags[tag.substr(0, equals)] = tag.substr(equals + 1);
  }
  return tags;
}

std::string source_uri(const JobRecord& job, std::string_view name) {
  return below(job.spec.output, fmt::format("{}/source/{}/{}", job.spec.name, job.id, name));
}

std::filesystem::path write_launcher(const JobRecord& job) {
  write_helpers(JobFolder(job).helpers());
  return JobFolder(job).helpers() / kLauncher;
}

std::string python_tag(std::string version) {
  static const RE2 kVersion(R"(py\d+|\d(\.\d+)?)");
  if (!RE2::FullMatch(version, kVersion))
    throw Error("python_version: expected such as py311 or 3.11, got {}", quote(version));
  std::erase(version, '.');
  return version.starts_with("py") ? version : "py" + version;
}

MinorVersion minor_version(const std::string& version) {
  static const RE2 kVersion(R"((\d+)\.(\d+)(?:\.\d+)?)");
  MinorVersion numbers;
  if (!RE2::FullMatch(version, kVersion, &numbers.first, &numbers.second))
    throw Error("framework_version: expected such as 2.6 or 2.6.0, got {}", quote(version));
  return numbers;
}

}  // namespace fitmill::jobs
