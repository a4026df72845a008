#include "jobs/endpoints/folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <fstream>

#include "fitmill/base/file.h"
#include "fitmill/base/json.h"
#include "fitmill/base/text.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

template <class T>
std::optional<T> read(const fs::path& path) {
  const auto stored = nlohmann::json::parse(std::ifstream(path), nullptr, false);
  return stored.is_object() ? std::optional(stored.get<T>()) : std::nullopt;
}

}  // namespace

EndpointFolder::Record EndpointFolder::record() const {
  const auto stored = read<nlohmann::json>(path_ / "endpoint.json");
  if (!stored)
    throw Error("there is no endpoint named {}", quote(name()))
        .with_hint("`fitmill endpoint list` lists them");
  if (stored->at("format") != kFormat)
    throw Error(Location{path_}, "a later Fitmill made this endpoint");
  return *stored;
}

EndpointFolder::State EndpointFolder::state() const {
  return read<State>(path_ / "state.json").value_or(State());
}

std::optional<EndpointFolder::Order> EndpointFolder::order() const {
  return read<Order>(path_ / "order.json");
}

std::optional<EndpointFolder::Version> EndpointFolder::version(uint64_t number) const {
  auto version = read<Version>(folder_of(number) / "version.json");
  if (!version) return version;
  ModelSource& model = version->model;
  for (std::string* const path : {&model.path, &model.source_dir, &model.plugin}) {
    if (!path->empty()) *path = folder_of(number) / *path;
  }
  return version;
}

void EndpointFolder::write(const Record& record) const {
  write_file(path_ / "endpoint.json", json_text(record));
}
void EndpointFolder::write(const State& state) const {
  write_file(path_ / "state.json", json_text(state));
}
void EndpointFolder::write(const Order& order) const {
  write_quickly(path_ / "order.json", json_text(order));
}

void EndpointFolder::write(uint64_t number, const Version& version) const {
  write_file(folder_of(number) / "version.json", json_text(version));
}

Descriptor EndpointFolder::lock() const {
  Descriptor file(path_ / "lock", O_RDWR | O_CREAT);
  checked(TEMP_FAILURE_RETRY(flock(file.number(), LOCK_EX)), "lock", path_);
  return file;
}

}  // namespace fitmill::jobs
