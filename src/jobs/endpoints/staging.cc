#include "jobs/endpoints/staging.h"

#include <re2/re2.h>

#include <csignal>

#include "fitmill/base/archive_reader.h"
#include "fitmill/base/file.h"
#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "fitmill/storage/transfer.h"
#include "fitmill/storage/uri.h"
#include "jobs/endpoints/gentle_files.h"
#include "jobs/entry.h"
#include "jobs/helpers.h"
#include "jobs/job_folder.h"
#include "jobs/paths.h"
#include "jobs/remote_files.h"
#include "jobs/snapshot.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// Importing a script that has no handlers could start its training. A tf.estimator's model_fn is
// something else.
bool has_handlers(const std::string& source) {
  static const RE2 kLoads(R"((?m)^(def |from .* import .*\b)model_fn\b)", RE2::Latin1);
  static const RE2 kTrains(R"(def model_fn\(\s*features\b)", RE2::Latin1);
  return RE2::PartialMatch(source, kLoads) && !RE2::PartialMatch(source, kTrains);
}

void copy_model(const std::string& uri, const fs::path& target, const fs::path& home) {
  const LocalModel local(uri);
  const fs::path& source = local.path();
  if (!fs::exists(source)) throw Error(Location{source}, "there is no such job, file or folder");
  if (is_archive(source)) return extract_archive(source, target);
  Tree tree;
  const bool is_model_dir = fs::exists(source / "best/manifest.json");
  tree.add(is_model_dir ? source / "best" : source,
           fs::is_directory(source) ? "" : source.filename(), [&](const auto& entry) {
             std::error_code ignored;
             return entry.path().filename() == ".git" || fs::equivalent(entry, home, ignored);
           });
  // Where ONNX's exporters put the weights of a large model.
  for (const char* const ending : {".data", "_data"}) {
    if (const fs::path weights = source.string() + ending;
        fs::is_regular_file(source) && fs::exists(weights))
      tree.add(weights, weights.filename());
  }
  tree.populate(target, copy_gently);
}

// Snapshots the script as a job's is, and leaves `model` naming the copy.
void copy_script(const EndpointFolder& endpoint, const fs::path& folder, const std::string& origin,
                 ModelSource& model) {
  const Plan plan = plan_script(endpoint, origin, model, "local");
  list_snapshot(plan).populate(folder / "code", clone_file);
  model.entry = plan.entry;
  model.source_dir = "code";
  model.python = plan.spec.python;
  // A job's environment has them already.
  if (!plan.spec.has_requirements() ||
      !path_within(model.python, endpoint.home() / "environments").empty())
    return;

  write_helpers(folder / "python");
  const Exit exit =
      wait_for(spawn({.arguments = install_command(plan.spec, folder / "python", endpoint.home(),
                                                   folder / "environment"),
                      .folder = folder / "code",
                      .output = STDERR_FILENO,
                      .orphan_signal = SIGKILL}));
  if (exit.code() != 0)
    throw Error("pip {} on {}", exit.describe(), plan.spec.requirements).as_failure();
  model.python = fs::read_symlink(folder / "environment") / "bin/python";
}

bool holds_onnx(const fs::path& folder) {
  return std::ranges::any_of(fs::recursive_directory_iterator(folder),
                             [](const auto& entry) { return entry.path().extension() == ".onnx"; });
}

// Without its script, a model might answer all the same, but otherwise.
void inherit(const ModelSource& before, const fs::path& copy, ModelSource& model) {
  if (model.plugin.empty() && fs::exists(copy / "manifest.json")) model.plugin = before.plugin;
  if (model.device.empty() && fs::exists(copy / "manifest.json")) model.device = before.device;
  if (model.python.empty()) model.python = before.python;
  if (model.workers == 0) model.workers = before.workers;
  const bool is_other_kind =
      fs::exists(copy / "manifest.json") || (holds_onnx(copy) && !holds_onnx(before.path));
  if (!model.entry.empty() || before.entry.empty() || is_other_kind) return;
  log::info("Keeping the script {}", printable(before.entry));
  model.entry = before.entry;
  model.source_dir = before.source_dir;
  if (model.framework.empty()) model.framework = before.framework;
}

}  // namespace

ModelSource model_of_job(const Job& job, ModelSource model) {
  const JobStatus status = job.status();
  if (!is_final(status.state))
    throw Error("the job {} is still {}", quote(job.name()), name_of(status.state))
        .with_hint("wait for it with `fitmill job attach {}`", job.name());
  if (status.state != State::kCompleted && (!model.allow_unfinished || status.model_data.empty())) {
    const Error error("the job {} {}: {}", quote(job.name()), name_of(status.state),
                      printable(status.reason));
    throw status.model_data.empty()
        ? error
        : Error(error).with_hint("to serve its model all the same, add --allow-unfinished");
  }
  if (status.model_data.empty()) throw Error("the job {} saved no model", quote(job.name()));
  model.path = status.model_data;

  const JobSpec& spec = job.spec();
  const JobFolder folder(job.record());
  if (spec.runs_engine()) {
    const auto flag = std::ranges::find(spec.arguments, "--plugin");
    if (model.plugin.empty() && spec.arguments.end() - flag > 1)
      model.plugin = fs::path(spec.source_dir) / flag[1];
    return model;
  }
  if (model.python.empty())
    model.python = fs::is_symlink(folder.environment())
                       ? fs::read_symlink(folder.environment()) / "bin/python"
                       : fs::path(spec.python);
  if (model.framework.empty()) model.framework = spec.framework;
  if (is_remote(spec.source_dir)) fetch_snapshot(job.record());
  Plan script{{.spec = {.entry = spec.source_dir.empty() ? fs::path(spec.entry).filename().string()
                                                         : spec.entry,
                        .source_dir = folder.snapshot()}}};
  script.kind = fs::is_regular_file(folder.snapshot() / script.spec.entry) ? EntryKind::kPython
                                                                           : EntryKind::kModule;
  if (model.entry.empty() && has_handlers(entry_source(script))) model.entry = entry_file(script);
  // An --entry may be one of the job's own files.
  if (model.source_dir.empty() && !model.entry.empty() &&
      fs::exists(folder.snapshot() / model.entry) &&
      !path_within(folder.snapshot() / model.entry, folder.snapshot()).empty())
    model.source_dir = folder.snapshot();
  return model;
}

Plan plan_script(const EndpointFolder& endpoint, const std::string& origin,
                 const ModelSource& model, const char* backend) {
  Plan plan{{.spec = {.entry = model.entry,
                      .source_dir = model.source_dir,
                      .python = model.python,
                      .framework = model.framework,
                      .inputs = {{"model", {origin}}},
                      .backend = backend},
             .folder = endpoint.path()}};
  anchor_paths(plan.spec, fs::current_path());
  resolve_entry(plan);
  if (plan.kind != EntryKind::kPython)
    throw Error("the entry of an endpoint must be a .py file, not {}", quote(model.entry));
  return plan;
}

uint64_t stage_version(const EndpointFolder& endpoint, const Deployment& deployment) {
  const bool is_job = !deployment.job.empty();
  ModelSource model =
      is_job ? model_of_job(Client(endpoint.home()).attach(deployment.job), deployment.model)
             : deployment.model;
  model.fields().check();
  const std::string source =
      is_remote(model.path) ? model.path : fs::absolute(model.path).lexically_normal().string();
  const EndpointFolder::State state = endpoint.state();
  uint64_t number = state.highest + 1;
  while (fs::exists(endpoint.folder_of(number))) ++number;
  const fs::path folder = endpoint.folder_of(number);
  try {
    copy_model(model.path, folder / "model", endpoint.home());
    if (model.entry.empty() && fs::exists(folder / "model" / kPackedScript)) {
      model.entry = folder / "model" / kPackedScript;
      model.source_dir = fs::path(model.entry).parent_path();
    }
    if (const auto before = endpoint.version(state.current); before)
      inherit(before->model, folder / "model", model);
    if (!model.entry.empty()) copy_script(endpoint, folder, source, model);
    if (model.python.contains('/')) model.python = fs::absolute(model.python);
    if (!model.plugin.empty()) {
      clone_file(model.plugin, folder / "plugin.so");
      model.plugin = "plugin.so";
    }
    model.path = "model";
    endpoint.write(number, {is_job ? deployment.job : source, time_now(), model});
  } catch (...) {
    remove_tree(folder);
    throw;
  }
  return number;
}

}  // namespace fitmill::jobs
