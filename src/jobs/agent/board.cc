#include "jobs/agent/board.h"

#include <fstream>

#include "fitmill/base/file.h"
#include "fitmill/base/json.h"

namespace fitmill::jobs {

namespace fs = std::filesystem;

fs::path Board::path_of(const char* kind, size_t number) const {
  return folder_ / fmt::format("{}-{}.{}", attempt_, number, kind);
}

void Board::post(const char* kind, size_t number, const nlohmann::json& notice) {
  if (!notices_.emplace(path_of(kind, number), notice).second) return;
  make_folder(folder_);
  write_quickly(path_of(kind, number), json_text(notice));
}

std::optional<nlohmann::json> Board::find(const char* kind, size_t number) {
  // By listing, since NFS remembers for a minute that a name was not there.
  if (!since_looked_ || since_looked_->seconds() >= 0.1) {
    since_looked_.emplace();
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder_, absent)) {
      const fs::path& path = entry.path();
      if (!path.filename().string().starts_with(fmt::format("{}-", attempt_)) ||
          notices_.contains(path) || path.string().ends_with(kOutputs))
        continue;
      if (auto notice = nlohmann::json::parse(std::ifstream(path), nullptr, false);
          !notice.is_discarded())
        notices_[path] = std::move(notice);
    }
  }
  const auto found = notices_.find(path_of(kind, number));
  return found == notices_.end() ? std::nullopt : std::make_optional(found->second);
}

bool Board::has_all(const char* kind, size_t count) {
  for (size_t number = 0; number < count; ++number) {
    if (!find(kind, number)) return false;
  }
  return true;
}

void to_json(nlohmann::json& json, const Ending& ending) {
  json = {{"outcome", ending.outcome}, {"time", ending.time}, {"status", ending.status}};
}

void from_json(const nlohmann::json& json, Ending& ending) {
  ending = {json.at("outcome"), json.at("time"), json.at("status")};
}

}  // namespace fitmill::jobs
