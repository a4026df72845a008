#include "jobs/store.h"

#include "fitmill/base/file.h"
#include "fitmill/base/json.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/backend.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kFileName = "jobs.sqlite";
constexpr int kSchemaVersion = 1;

// `record` and `status` are JSON, and the rest repeats what a list shows. The first index holds all
// of that, so a list never reads the table.
constexpr std::array kSchema{
    "CREATE TABLE jobs (name TEXT PRIMARY KEY, id TEXT NOT NULL, backend TEXT NOT NULL, "
    "entry TEXT NOT NULL, submitted REAL NOT NULL, state TEXT, ended REAL, "
    "record TEXT NOT NULL, status TEXT)",
    "CREATE INDEX by_time ON jobs (submitted, name, state, backend, entry, ended)",
    "CREATE INDEX unsettled ON jobs (name) WHERE state IS NULL",
};

int version_of(const Database& database) {
  int version = 0;
  database.run("PRAGMA user_version", {}, [&](const auto& row) { version = row.number(0); });
  return version;
}

}  // namespace

Store Store::open(const fs::path& home) {
  return {home, fs::exists(home / kFileName) ? home / kFileName : ":memory:"};
}

Store Store::create(const fs::path& home) {
  make_home(home);
  return {home, home / kFileName};
}

Store::Store(fs::path home, const fs::path& file) : home_(std::move(home)), database_(file) {
  const int version = version_of(database_);
  if (version > kSchemaVersion) {
    throw Error(Location{file}, "this job store has schema {}, and this Fitmill knows up to {}",
                version, kSchemaVersion)
        .with_hint("upgrade Fitmill, or set FITMILL_HOME to another folder");
  }
  if (version == kSchemaVersion) return;
  database_.transaction([&] {
    if (version_of(database_) != 0) return;
    for (const char* const statement : kSchema) database_.run(statement);
    database_.run(fmt::format("PRAGMA user_version = {}", kSchemaVersion).c_str());
  });
}

void Store::check_unused(const std::string& name) const {
  database_.run("SELECT 1 FROM jobs WHERE name = ?", {name}, [&](const auto& /*row*/) {
    throw Error("a job named {} exists already", quote(name))
        .with_hint("choose another name, or run `fitmill job delete {}`", name);
  });
}

void Store::add(const JobRecord& job, const std::function<void()>& prepare) const {
  const JobSpec& spec = job.spec;
  const std::string entry = spec.runs_engine() ? "(engine)" : fs::path(spec.entry).filename();
  database_.transaction([&] {
    check_unused(spec.name);
    database_.run(
        "INSERT INTO jobs (name, id, backend, entry, submitted, record) VALUES (?, ?, ?, ?, ?, ?)",
        {spec.name, job.id, spec.backend, entry, job.submitted, json(job).dump()});
    prepare();
  });
}

JobRecord Store::record_from(const std::string& text) const {
  auto job = json::parse(text).get<JobRecord>();
  // The home may have been moved.
  job.folder = JobFolder(home_, job.spec.name).path();
  return job;
}

std::optional<JobRecord> Store::find(const std::string& name) const {
  std::optional<JobRecord> job;
  database_.run("SELECT record FROM jobs WHERE name = ?", {name},
                [&](const auto& row) { job = record_from(row.text(0)); });
  return job;
}

std::vector<JobRecord> Store::unsettled() const {
  std::vector<JobRecord> jobs;
  database_.run("SELECT record FROM jobs INDEXED BY unsettled WHERE state IS NULL", {},
                [&](const auto& row) { jobs.push_back(record_from(row.text(0))); });
  return jobs;
}

std::vector<JobSummary> Store::summaries() const {
  std::vector<JobSummary> jobs;
  database_.run(
      "SELECT name, coalesce(state, 'starting'), backend, entry, submitted, ended FROM jobs "
      "ORDER BY submitted DESC",
      {}, [&](const Database::Row& row) {
        jobs.push_back({row.text(0), state_named(row.text(1)), row.text(2), row.text(3),
                        row.number(4), row.number(5)});
      });
  return jobs;
}

std::optional<JobStatus> Store::final_status(const JobRecord& job) const {
  std::optional<std::string> text;
  database_.run("SELECT status FROM jobs WHERE name = ? AND id = ?", {job.spec.name, job.id},
                [&](const auto& row) { text = row.text(0); });
  if (!text) throw Error("the job {} has been deleted", quote(job.spec.name)).as_failure();
  return text->empty() ? std::nullopt : std::optional(json::parse(*text).get<JobStatus>());
}

std::vector<JobStatus> Store::refresh(std::span<const JobRecord> jobs) const {
  std::vector<JobStatus> statuses;
  for (const JobRecord& job : jobs) statuses.push_back(backend_named(job.spec.backend).status(job));
  if (std::ranges::none_of(statuses, is_final, &JobStatus::state)) return statuses;
  try {
    database_.transaction([&] {
      for (size_t i = 0; i < jobs.size(); ++i) {
        if (is_final(statuses[i].state)) settle(jobs[i], statuses[i]);
      }
    });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // On a full disk, say. The back ends will give the same answers next time.
  }
  return statuses;
}

void Store::settle(const JobRecord& job, const JobStatus& status) const {
  database_.run(
      "UPDATE jobs SET state = ?, ended = ?, status = ? WHERE name = ? AND id = ? AND state IS "
      "NULL",
      {name_of(status.state), status.ended, json_text(status), job.spec.name, job.id});
}

void Store::remove(const JobRecord& job, const std::function<void()>& clear) const {
  database_.transaction([&] {
    database_.run("DELETE FROM jobs WHERE name = ? AND id = ? RETURNING 1", {job.spec.name, job.id},
                  [&](const auto& /*row*/) { clear(); });
  });
}

}  // namespace fitmill::jobs
