#include "fitmill/storage/mirror.h"

#include <algorithm>
#include <chrono>

#include "fitmill/base/thread_pool.h"
#include "fitmill/storage/uri.h"
#include "storage/object_store.h"

namespace fitmill {

namespace fs = std::filesystem;

Mirror::Mirror(std::string uri, fs::path folder, std::vector<std::string> seals)
    : uri_(std::move(uri)), folder_(std::move(folder)), seals_(std::move(seals)) {}

Mirror::Ledger Mirror::survey() const {
  Ledger present;
  for (const auto& entry : fs::recursive_directory_iterator(folder_)) {
    if (const auto file = find_file(entry.path()))
      present[entry.path().lexically_relative(folder_)] = {file->size, file->modified_ns};
  }
  return present;
}

size_t Mirror::rank_of(const std::string& name) const {
  const auto seal = std::ranges::find(seals_, fs::path(name).filename().string());
  return seal == seals_.end() ? 0 : seal - seals_.begin() + 1;
}

void Mirror::pull(std::span<const RemoteFile> files) {
  download(files, folder_);
  Ledger present = survey();
  for (const RemoteFile& file : files) ledger[file.name] = present[file.name];
}

void Mirror::push(double settled_seconds) {
  const int64_t latest = std::chrono::system_clock::now().time_since_epoch().count() -
                         static_cast<int64_t>(settled_seconds * 1e9);
  const Ledger present = survey();
  std::vector<std::vector<std::string>> changed(seals_.size() + 1);
  auto gone = changed;
  bool is_settled = true;
  for (const auto& [name, state] : present) {
    if (const auto old = ledger.find(name); old != ledger.end() && old->second == state) continue;
    const bool waits = settled_seconds > 0 && state.second > latest;
    is_settled &= !waits;
    if (!waits) changed[rank_of(name)].push_back(name);
  }
  for (const auto& [name, state] : ledger) {
    if (is_settled && !present.contains(name)) gone[seals_.size() - rank_of(name)].push_back(name);
  }

  ThreadPool pool(4);
  for (const auto& names : changed) {
    pool.run(names.size(), [&](size_t task, size_t /*thread*/) {
      upload(folder_ / names[task], below(uri_, names[task]));
    });
    for (const std::string& name : names) ledger[name] = present.at(name);
  }
  for (const auto& names : gone) {
    pool.run(names.size(), [&](size_t task, size_t /*thread*/) {
      store_of(uri_).remove(below(uri_, names[task]));
    });
    for (const std::string& name : names) ledger.erase(name);
  }
}

}  // namespace fitmill
