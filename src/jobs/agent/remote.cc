#include "jobs/agent/remote.h"

#include <fstream>
#include <thread>

#include "fitmill/base/json.h"
#include "fitmill/base/log.h"
#include "fitmill/storage/mirror.h"
#include "fitmill/storage/uri.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

constexpr int kUploadSeconds = 2;

// A mirror's ledger passes from child to child in this file.
fs::path ledger_of(const Plan& plan) { return JobFolder(plan).path() / "uploaded.json"; }

std::string remote_output(const Plan& plan) { return below(plan.spec.output, plan.spec.name); }

void with_checkpoint_mirror(const Plan& plan, const std::function<void(Mirror&)>& use) {
  const fs::path ledger = ledger_of(plan);
  make_folder(plan.checkpoint_dir);
  Mirror mirror(plan.spec.checkpoint_dir, plan.checkpoint_dir);
  if (fs::exists(ledger)) nlohmann::json::parse(std::ifstream(ledger)).get_to(mirror.ledger);
  use(mirror);
  write_quickly(ledger, json_text(mirror.ledger));
}

}  // namespace

void fetch_channel(const Plan& plan, const Host& host, const Channel& channel,
                   const fs::path& target) {
  const std::vector<RemoteFile> all = list_remote(channel.uri);
  if (all.empty()) throw Error(Location{channel.uri}, "this input has no files");
  const size_t stride = channel.sharded ? plan.spec.instances : 1;
  std::vector<RemoteFile> share;
  for (size_t i = host.index % stride; i < all.size(); i += stride) share.push_back(all[i]);
  if (share.empty()) log::warn("{} gets no file of {}", host.name, printable(channel.uri));
  download(share, target);
}

bool mirrors_checkpoints(const Plan& plan) {
  return is_remote(plan.spec.checkpoint_dir) && plan.kind != EntryKind::kEngine;
}

bool has_remote_results(const Plan& plan) {
  return mirrors_checkpoints(plan) || is_remote(plan.spec.output);
}

void prepare_remote_results(const Plan& plan) {
  if (plan.leads() && is_remote(plan.spec.output) && !list_remote(remote_output(plan)).empty()) {
    throw Error(Location{remote_output(plan)},
                "the job's outputs would go here, but this exists already; give it another --name");
  }
  if (!mirrors_checkpoints(plan)) return write_quickly(ledger_of(plan), "{}");
  with_checkpoint_mirror(plan,
                         [](Mirror& mirror) { mirror.pull(list_remote(below(mirror.uri(), ""))); });
}

bool may_upload(const Plan& plan) { return fs::exists(ledger_of(plan)); }

void keep_uploading_checkpoints(const Plan& plan) {
  for (std::string last_fault;; std::this_thread::sleep_for(std::chrono::seconds(kUploadSeconds))) {
    try {
      with_checkpoint_mirror(plan, [](Mirror& mirror) { mirror.push(kUploadSeconds); });
    } catch (const std::exception& error) {
      if (std::exchange(last_fault, error.what()) != error.what())
        log::warn("a checkpoint's upload will be tried again ({})", error.what());
    }
  }
}

void fetch_model(const Plan& plan) {
  download(list_remote(below(plan.spec.checkpoint_dir, "best/")), hosts_of(plan)[0].root / "model");
}

void upload_results(const Plan& plan) {
  if (mirrors_checkpoints(plan))
    with_checkpoint_mirror(plan, [](Mirror& mirror) { mirror.push(); });
  if (!is_remote(plan.spec.output)) return;
  // A model is what those who watch the folder wait for.
  Mirror(remote_output(plan), plan.output_dir, {"model.tar.gz"}).push();
}

std::string uploaded_uri(const Plan& plan, const fs::path& file) {
  if (file.empty() || !is_remote(plan.spec.output)) return file;
  return below(remote_output(plan), file.lexically_relative(plan.output_dir).string());
}

}  // namespace fitmill::jobs
