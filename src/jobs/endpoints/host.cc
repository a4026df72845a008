#include <thread>

#include "fitmill/base/log.h"
#include "fitmill/base/signals.h"
#include "fitmill/base/text.h"
#include "jobs/endpoints/folder.h"
#include "jobs/endpoints/gentle_files.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {
namespace {

// Versions above the highest are still being staged.
void prune(const EndpointFolder& folder, const EndpointFolder::State& state) {
  for (const auto& entry : std::filesystem::directory_iterator(folder.versions())) {
    const auto number = parse<uint64_t>(entry.path().filename().string());
    if (number && *number <= state.highest && number != state.current && number != state.previous)
      remove_gently(entry);
  }
}

// What the user gave, in place of the copy.
std::string with_origin(std::string message, const EndpointFolder::Version& version) {
  const std::filesystem::path copy = version.model.path;
  for (const std::string path : {copy / std::filesystem::path(version.origin).filename(), copy}) {
    if (const size_t at = message.find(path); at != std::string::npos)
      return message.replace(at, path.size(), printable(version.origin));
  }
  return message;
}

}  // namespace

EndpointHost::EndpointHost(std::filesystem::path folder) : folder_(std::move(folder)) {
  const EndpointFolder files(folder_);
  const EndpointFolder::Record record = files.record();
  // After a restart, clients still have the address from before.
  options_ = {record.host, std::max(record.port, files.state().port), record.token,
              record.settings};
}

void EndpointHost::run(uint16_t port, const Loader& load) const {
  const EndpointFolder folder(folder_);
  EndpointFolder::State state = folder.state();
  state.port = port;
  for (bool is_serving = false; DeferredSignals::pending() == 0;
       std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    const auto order = folder.order();
    if (!order || order->ticket == state.ticket) continue;
    state.ticket = order->ticket;
    state.highest = std::max(state.highest, order->version);
    state.refusal.clear();
    const EndpointFolder::Version version =
        folder.version(order->version).value_or(EndpointFolder::Version());
    try {
      const auto swap_in = load(order->version, version.model);
      if (!is_attended(folder.waiting()) || folder.order().value_or(*order).ticket != order->ticket)
        throw Error("it was cancelled");
      swap_in();
      is_serving = true;
      if (order->version != state.current)
        state.previous = std::exchange(state.current, order->version);
      log::info("Serving version {}, from {}", order->version, printable(version.origin));
    } catch (const std::exception& error) {
      const auto* const own = dynamic_cast<const Error*>(&error);
      state.refusal = with_origin(error.what(), version);
      state.is_failure = own == nullptr || own->is_failure();
      log::info("Refused version {}: {}", order->version, state.refusal);
    }
    // A full disk must not end a server that is answering.
    try {
      folder.write(state);
      prune(folder, state);
    } catch (const std::exception& error) {
      log::warn("{}", error.what());
    }
    if (!is_serving) return;
  }
}

}  // namespace fitmill::jobs
