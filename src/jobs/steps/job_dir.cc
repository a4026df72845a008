#include "jobs/steps/job_dir.h"

#include <algorithm>

#include "fitmill/base/json.h"
#include "fitmill/base/log.h"
#include "fitmill/base/signals.h"
#include "fitmill/jobs/names.h"
#include "fitmill/storage/transfer.h"
#include "fitmill/storage/uri.h"
#include "jobs/steps/step_lock.h"
#include "storage/object_store.h"

namespace fitmill::jobs {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StepRecord, format, identity, job, backend, region,
                                                project, machine, home, moving_to)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepResult, job, model_data, metrics)

namespace {

namespace fs = std::filesystem;

std::optional<std::string> read_step_file(const std::string& uri) {
  constexpr uint64_t kLongest = 1 << 20;
  const std::optional<FileInfo> file = find_file(uri);
  if (!file) return std::nullopt;
  // A local file may be replaced at any time, so its size must come from the open file.
  if (!is_remote(uri)) return File(uri).read_all(kLongest);
  std::string text(std::min(file->size, kLongest), '\0');
  open_contents(*file)->read_at(0, text);
  return text;
}

void write_step_file(const std::string& uri, const nlohmann::json& value) {
  write_to(uri, [&](const fs::path& file) { write_file(file, json_text(value, 2) + "\n"); });
}

void move_output(const std::string& from, const std::string& to) {
  if (!is_remote(from)) {
    make_folder(fs::path(to).parent_path());
    return rename_durably(from, to);
  }
  const ObjectStore& store = store_of(from);
  if (const auto object = store.find(from)) store.write(to, *store.open(*object));
  store.remove(from);
}

}  // namespace

std::optional<StepRecord> JobDir::record() const {
  const std::string uri = below(uri_, kStepRecordName);
  const std::optional<std::string> text = read_step_file(uri);
  if (!text) return std::nullopt;
  try {
    auto record = parse_json(*text).get<StepRecord>();
    if (record.format <= StepRecord::kFormat) return record;
    throw Error(Location{uri}, "this has format {}, and this Fitmill knows up to {}", record.format,
                StepRecord::kFormat)
        .with_hint("upgrade Fitmill");
  } catch (const nlohmann::json::exception&) {
    throw Error(Location{uri}, "this is damaged")
        .with_hint("see that the step's job has ended, delete this file, and force the step");
  }
}

void JobDir::write(const StepRecord& record) const {
  write_step_file(below(uri_, kStepRecordName), record);
}

std::optional<StepResult> JobDir::result(const StepRecord& record) const try {
  const std::optional<std::string> text = read_step_file(below(uri_, kSuccessName));
  if (!text) return std::nullopt;
  auto result = parse_json(*text).get<StepResult>();
  return result.job == record.job ? std::optional(std::move(result)) : std::nullopt;
} catch (const nlohmann::json::exception&) {
  // The module wrote a marker of its own, which does not say that its job completed.
  return std::nullopt;
}

void JobDir::write(const StepResult& result) const {
  StepResult finite = result;
  std::erase_if(finite.metrics, [](const auto& metric) { return !std::isfinite(metric.second); });
  write_step_file(below(uri_, kSuccessName), finite);
}

std::vector<std::string> JobDir::outputs() const {
  std::vector<std::string> names;
  if (const std::string folder = below(uri_, ""); is_remote(uri_)) {
    for (const FileInfo& object : list_objects(folder))
      names.push_back(object.path.substr(folder.size()));
  } else if (fs::exists(folder)) {
    for (const auto& entry : fs::directory_iterator(folder))
      names.push_back(entry.path().filename());
  }
  std::erase_if(names, [](const std::string& name) {
    const std::string top = name.substr(0, name.find('/'));
    return top == kStepLockName || top == kSupersededName || top.contains(kStepRecordName);
  });
  std::ranges::partition(names, [](const std::string& name) { return name == kSuccessName; });
  return names;
}

void JobDir::set_aside(const StepRecord& old) const {
  StepRecord moving{.moving_to = old.moving_to.empty() ? old.job : old.moving_to};
  if (moving.moving_to.empty()) moving.moving_to = unique_name("earlier");
  // First, so that half of the outputs can never pass for all of them.
  write(moving);
  const std::string folder = below(below(uri_, kSupersededName), moving.moving_to);
  const std::vector<std::string> names = outputs();
  for (const std::string& name : names) {
    throw_if_interrupted();
    move_output(below(uri_, name), below(folder, name));
  }
  if (!names.empty()) log::info("The earlier outputs are now in {}", printable(folder));
}

}  // namespace fitmill::jobs
