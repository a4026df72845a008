// A file is TFRecords of the protocol buffer `Event`, in TensorFlow's core/util/event.proto. So few
// of its fields are needed that they are written by their numbers.

#include "estimator/hooks/event_file.h"

#include <fcntl.h>

#include <array>
#include <chrono>
#include <cmath>

#include "fitmill/base/error.h"
#include "fitmill/base/log.h"
#include "fitmill/data/tfrecord.h"

namespace fitmill {
namespace {

constexpr std::string_view kExtension = ".fitmill";

template <class T>
std::string raw(T value) {
  return std::string(bytes_of(std::array{value}));
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string field(int number, uint64_t value) { return varint(number << 3) + varint(value); }
std::string field(int number, double value) { return varint(number << 3 | 1) + raw(value); }
std::string field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}
std::string field(int number, float value) { return varint(number << 3 | 5) + raw(value); }

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string record(uint64_t step, const std::string& what) {
  constexpr int kWallTime = 1;
  constexpr int kStep = 2;
  const std::string event = field(kWallTime, seconds_now()) + field(kStep, step) + what;
  return as_tfrecord(event);
}

std::string opening_records(uint64_t first_step) {
  constexpr int kFileVersion = 3;
  constexpr int kSessionLog = 7;
  constexpr int kStatus = 1;
  constexpr uint64_t kStart = 1;
  return record(0, field(kFileVersion, "brain.Event:2")) +
         record(first_step, field(kSessionLog, field(kStatus, kStart)));
}

std::string summary_of(const Scalars& scalars) {
  constexpr int kSummary = 5;
  constexpr int kValue = 1;
  constexpr int kTag = 1;
  constexpr int kSimpleValue = 2;
  std::string values;
  for (const auto& [tag, value] : scalars) {
    if (!std::isnan(value))
      values += field(kValue, field(kTag, tag) + field(kSimpleValue, static_cast<float>(value)));
  }
  return field(kSummary, values);
}

}  // namespace

void EventFile::write(uint64_t step, const Scalars& scalars) try {
  if (has_failed_) return;
  std::string bytes;
  if (!file_) {
    make_folder(folder_);
    file_.emplace(folder_ / fmt::format("events.out.tfevents.{:.6f}{}", seconds_now(), kExtension),
                  O_WRONLY | O_CREAT | O_EXCL);
    bytes = opening_records(first_step_);
  }
  bytes += record(step, summary_of(scalars));
  file_->write_at(size_, bytes);
  size_ += bytes.size();
} catch (const Error& error) {
  has_failed_ = true;
  log::warn("going on without TensorBoard's summaries ({})", error.what());
}

void remove_event_files(const std::filesystem::path& folder) {
  std::error_code absent;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, absent)) {
    if (entry.path().extension() == kExtension) std::filesystem::remove(entry.path());
  }
}

}  // namespace fitmill
