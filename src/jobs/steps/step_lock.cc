#include "jobs/steps/step_lock.h"

#include <fcntl.h>

#include <algorithm>
#include <condition_variable>
#include <random>

#include "fitmill/base/log.h"
#include "fitmill/base/signals.h"
#include "fitmill/storage/transfer.h"
#include "fitmill/storage/uri.h"
#include "jobs/planning.h"
#include "storage/object_store.h"

namespace fitmill::jobs {
namespace {

constexpr std::chrono::nanoseconds kClaimLifetime = std::chrono::minutes(1);

void write_claim(const std::string& claim) {
  write_to(claim, [](const std::filesystem::path& file) { write_file(file, "\n"); });
}

// Stores list what has been written at once, so of two claims at least one sees the other. Ages
// are by the store's clock, which `claim` has just been stamped with.
bool is_only_claim(const std::string& folder, const std::string& claim) {
  const std::vector<FileInfo> claims = list_objects(folder);
  const auto own = std::ranges::find(claims, claim, &FileInfo::path);
  return own != claims.end() && std::ranges::all_of(claims, [&](const FileInfo& other) {
           return other.path == claim ||
                  own->modified_ns - other.modified_ns > kClaimLifetime.count();
         });
}

// For a random time, so that two who withdrew together do not meet again.
void pause_for_lock(unsigned most_milliseconds) {
  throw_if_interrupted();
  std::this_thread::sleep_for(
      std::chrono::milliseconds(std::random_device()() % most_milliseconds));
}

// A claim that cannot be renewed or removed lapses by itself.
void try_on_claim(const std::function<void()>& action) noexcept try {
  action();
} catch (const std::exception& error) {
  log::write(std::string("warning: ") + error.what());
}

}  // namespace

StepLock::StepLock(const std::string& job_dir) {
  const std::string path = below(job_dir, kStepLockName);
  if (is_remote(job_dir)) {
    claim_in_store(below(path, ""));
    return;
  }
  make_folder(job_dir);
  const File& file = file_.emplace(path, O_RDWR | O_CREAT);
  while (!file.try_lock()) pause_for_lock(20);
}

void StepLock::claim_in_store(const std::string& folder) {
  claim_ = below(folder, new_id());
  for (write_claim(claim_); !is_only_claim(folder, claim_); write_claim(claim_)) {
    store_of(claim_).remove(claim_);
    pause_for_lock(1000);
  }
  renewer_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any alarm;
    while (!alarm.wait_for(lock, stop, kClaimLifetime / 6, [&] { return stop.stop_requested(); }))
      try_on_claim([&] { write_claim(claim_); });
  });
}

StepLock::~StepLock() {
  if (claim_.empty()) return;
  renewer_ = {};
  try_on_claim([&] { store_of(claim_).remove(claim_); });
}

}  // namespace fitmill::jobs
