#include "fitmill/jobs/client.h"

#include <algorithm>

#include "fitmill/base/file.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/backend.h"
#include "jobs/job_folder.h"
#include "jobs/output_dir.h"
#include "jobs/paths.h"
#include "jobs/planning.h"
#include "jobs/scheduler.h"
#include "jobs/secrets.h"
#include "jobs/snapshot.h"
#include "jobs/spec_check.h"
#include "jobs/store.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// Deleting files can take long, so under the store's lock the folder is only renamed.
void forget(const Store& store, const JobRecord& job) {
  const fs::path aside = draft_path(job.folder);
  const auto remove = [&] {
    store.remove(job, [&] {
      if (fs::exists(job.folder)) fs::rename(job.folder, aside);
    });
  };
  try {
    remove();
  } catch (const Error&) {
    // Even deleting needs room on the disk, which this job may have filled.
    if (fs::space(job.folder).available > uint64_t{1} << 20) throw;
    remove_tree(job.folder);
    remove();
  }
  remove_tree(aside);
}

void check_no_job_uses(const Store& store, const fs::path& folder) {
  const std::vector<JobRecord> others = store.unsettled();
  const std::vector<JobStatus> statuses = store.refresh(others);
  for (size_t i = 0; i < others.size(); ++i) {
    std::vector<fs::path> used{others[i].checkpoint_dir, others[i].model_dir, others[i].output_dir};
    for (const auto& [name, channel] : others[i].spec.inputs) used.emplace_back(channel.uri);
    for (const fs::path& path : used) {
      if (!is_final(statuses[i].state) && path.is_absolute() && !path_within(path, folder).empty())
        throw Error(Location{path}, "the job {} is using this", quote(others[i].spec.name));
    }
  }
}

}  // namespace

fs::path default_home() {
  Environment environment = own_environment();
  if (!environment["FITMILL_HOME"].empty()) return environment["FITMILL_HOME"];
  if (!environment["XDG_STATE_HOME"].empty()) return environment["XDG_STATE_HOME"] + "/fitmill";
  if (environment["HOME"].empty())
    throw Error("there is no home folder to keep jobs in").with_hint("set FITMILL_HOME");
  return environment["HOME"] + "/.local/state/fitmill";
}

Client::Client(const fs::path& home)
    : home_((fs::absolute(home) / "").lexically_normal().parent_path()) {}

Plan Client::plan(JobSpec spec) const {
  const Backend& backend = backend_named(spec.backend);
  Plan plan = make_plan(std::move(spec), home_);
  backend.complete(plan);
  return plan;
}

nlohmann::json Client::dry_run(JobSpec spec) const {
  const Plan planned = plan(std::move(spec));
  const Masker masker(planned);
  nlohmann::json details = backend_named(planned.spec.backend).describe(planned);
  masker.mask(details);
  nlohmann::json description = masker.masked(planned);
  description.update(details);
  return description;
}

Job Client::submit(JobSpec spec) const {
  const Plan planned = plan(std::move(spec));
  const JobRecord record = Masker(planned).masked(planned);
  const Store store = Store::create(home_);
  // From before anyone can see the job until its back end has it. If this process is killed
  // meanwhile, the job shows as failed.
  Descriptor attendance;
  store.add(record, [&] {
    remove_tree(record.folder);
    make_folder(record.folder);
    attendance = attend(JobFolder(record).log());
  });
  try {
    claim_output_dir(record);
    for (const fs::path folder : {record.spec.checkpoint_dir, record.model_dir}) {
      if (folder.is_absolute() && path_within(folder, kContractRoot).empty()) make_folder(folder);
    }
    take_snapshot(planned);
    backend_named(record.spec.backend).submit(planned);
  } catch (...) {
    purge_output_dir(record);
    forget(store, record);
    throw;
  }
  attendance = {};
  // So that jobs which nobody waited for do not pile up for a list to go through.
  store.refresh(store.unsettled());
  return {home_, record};
}

Job Client::fit(JobSpec spec, const LogSink& sink) const {
  Job job = submit(std::move(spec));
  check_completed(job.name(), job.wait(sink));
  return job;
}

Job Client::attach(const std::string& name) const {
  const Store store = Store::open(home_);
  if (auto record = store.find(name)) return {home_, std::move(*record)};
  std::vector<std::string> names;
  for (const JobSummary& job : store.summaries()) names.push_back(job.name);
  const auto close = nearest(name, names);
  throw Error("there is no job named {}", quote(name))
      .with_hint("{}",
                 close ? fmt::format("did you mean {}?", *close) : "`fitmill job list` lists them");
}

Job Client::adopt(const std::string& name, const JobSpec& where) const {
  const Backend& backend = backend_named(where.backend);
  if (!backend.is_cloud() || Store::open(home_).find(name)) return attach(name);
  check_name(name, "a job");
  const std::optional<FoundJob> found = backend.find(name, where);
  if (!found) {
    throw Error("there is no job named {} here or on {}", quote(name), where.backend)
        .with_hint("check the name, the region and the account or project");
  }
  Plan adopted{{.spec = found->spec,
                .id = new_id(),
                .submitted = found->submitted,
                .folder = JobFolder(home_, name).path(),
                .output_dir = choose_output_dir(found->spec, home_)}};
  separate_secrets(adopted);
  const JobRecord record = Masker(adopted).masked(adopted);
  const Store store = Store::create(home_);
  try {
    store.add(record, [&] {
      remove_tree(record.folder);
      make_folder(record.folder);
      write_quickly(JobFolder(record).log(), "");
      write_receipt(record, found->receipt);
    });
  } catch (const Error&) {
    // Another process may have adopted it meanwhile.
    if (!store.find(name)) throw;
  }
  return attach(name);
}

std::vector<JobSummary> Client::list() const {
  const Store store = Store::open(home_);
  const std::vector<JobRecord> unsettled = store.unsettled();
  const std::vector<JobStatus> statuses = store.refresh(unsettled);
  std::map<std::string, const JobStatus*> fresh;
  for (size_t i = 0; i < unsettled.size(); ++i) fresh[unsettled[i].spec.name] = &statuses[i];
  std::vector<JobSummary> jobs = store.summaries();
  for (JobSummary& job : jobs) {
    if (is_final(job.state) || !fresh.contains(job.name)) continue;
    job.state = fresh[job.name]->state;
    job.ended = fresh[job.name]->ended;
  }
  return jobs;
}

void Client::remove(const std::string& name, Outputs outputs) const {
  const Job job = attach(name);
  const JobStatus status = job.status();
  if (!is_final(status.state)) {
    throw Error("the job {} is still {}", quote(name), name_of(status.state))
        .with_hint("run `fitmill job stop {}` first", name);
  }
  const Store store = Store::open(home_);
  if (outputs == Outputs::kPurge) {
    check_no_job_uses(store, job.record().output_dir);
    purge_output_dir(job.record());
  } else if (fs::exists(status.unpacked)) {
    throw Error(Location{status.unpacked}, "this holds outputs of the job that could not be packed")
        .with_hint("move it away first, or add --purge");
  }
  forget(store, job.record());
}

}  // namespace fitmill::jobs
