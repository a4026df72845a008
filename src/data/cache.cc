#include "data/cache.h"

#include <fcntl.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>

#include "fitmill/base/log.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;

// Change the number with the file's layout, or with the way that text is cut or encoded.
constexpr std::string_view kExtension = ".fitmill-rows-3";

template <class BatchType, class Visit>
void for_each_array(BatchType& batch, const Visit& visit) {
  visit(0, batch.keys);
  visit(1, batch.bag_starts);
  visit(2, batch.values);
  visit(3, batch.numbers);
  visit(4, batch.labels);
  visit(5, batch.weights);
}

uint64_t checksum_of(std::string_view bytes, uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

uint64_t checksum_of(const Batch& batch) {
  uint64_t checksum = 0;
  for_each_array(
      batch, [&](size_t, const auto& array) { checksum = checksum_of(bytes_of(array), checksum); });
  return checksum;
}

fs::path folder_for(const CacheOptions& options) {
  if (!options.dir.empty()) return options.dir;
  if (const char* const xdg = secure_getenv("XDG_CACHE_HOME"); xdg != nullptr && *xdg == '/') {
    return fs::path(xdg) / "fitmill";
  }
  const char* const home = secure_getenv("HOME");
  if (home == nullptr) throw Error("HOME is not set");
  return fs::path(home) / ".cache/fitmill";
}

// Deletes our own files, least recently used first, down to `limit` bytes. Returns what is left.
uint64_t evict(const fs::path& folder, uint64_t limit) {
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> files;
  uint64_t total = 0;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().string().contains(".fitmill-rows-")) continue;
    const uint64_t size = entry.file_size(gone);
    if (gone) continue;
    // A draft that nobody has locked was left by a run that was killed.
    if (entry.path().extension() == ".draft" && File(entry.path()).try_lock()) {
      fs::remove(entry.path(), gone);
      continue;
    }
    files.emplace_back(entry.last_write_time(gone), size, entry.path());
    total += size;
  }
  std::ranges::sort(files);
  for (const auto& [time, size, path] : files) {
    if (total > limit && fs::remove(path, gone)) total -= size;
  }
  return total;
}

}  // namespace

Cache::Cache(const CacheOptions& options, std::string_view identity, size_t chunks, bool may_write,
             uint64_t expected_bytes)
    : entries_(chunks) {
  if (options.max_gigabytes == 0) return;
  try {
    const XXH128_hash_t name = XXH3_128bits(identity.data(), identity.size());
    path_ =
        folder_for(options) / fmt::format("{:016x}{:016x}{}", name.high64, name.low64, kExtension);
    if (fs::exists(path_)) open_existing();
    if (!file_ && may_write) start(options.max_gigabytes * 1e9, expected_bytes);
  } catch (const std::exception& error) {
    if (may_write)
      log::warn("going on without the cache; set cache.dir to use one ({})", error.what());
  }
}

Cache::~Cache() {
  if (!is_draft_) return;
  std::error_code ignored;
  try {
    if (is_full_ || !std::ranges::contains(entries_, 0, &Entry::rows)) publish();
  } catch (const std::exception& error) {
    log::warn("the cache was not kept ({})", error.what());
  }
  fs::remove(file_->path(), ignored);
}

// The file holds the entries, their checksum, and then the chunks in any order.
void Cache::open_existing() {
  auto file = std::make_unique<File>(path_);
  std::vector<Entry> entries(entries_.size());
  std::array<uint64_t, 1> checksum{};
  std::error_code ignored;
  if (!file->try_read_at(0, std::array{writable_bytes_of(entries), writable_bytes_of(checksum)}) ||
      checksum[0] != checksum_of(bytes_of(entries))) {
    fs::remove(path_, ignored);
    return;
  }
  fs::last_write_time(path_, fs::file_time_type::clock::now(), ignored);
  entries_ = std::move(entries);
  file_ = std::move(file);
}

void Cache::start(uint64_t cap, uint64_t expected_bytes) {
  const fs::path folder = path_.parent_path();
  make_folder(folder);
  const uint64_t used = evict(folder, cap - std::min(cap, expected_bytes));
  capacity_ = std::min<uint64_t>(cap - std::min(cap, used), fs::space(folder).available / 2);
  end_ = bytes_of(entries_).size() + sizeof(uint64_t);
  if (end_ > capacity_) return;
  file_ = std::make_unique<File>(draft_path(path_), O_RDWR | O_CREAT | O_EXCL, 0600);
  is_draft_ = true;
  is_full_ = !file_->try_lock();
}

void Cache::publish() {
  for (Entry& entry : entries_) entry.is_trusted = 0;
  const std::array checksum{checksum_of(bytes_of(entries_))};
  file_->write_at(0, bytes_of(entries_));
  file_->write_at(bytes_of(entries_).size(), bytes_of(checksum));
  std::error_code deleted_meanwhile;
  fs::rename(file_->path(), path_, deleted_meanwhile);
}

bool Cache::read(size_t chunk, Batch& out) {
  Entry& entry = entries_[chunk];
  if (entry.rows == 0) return false;
  std::array<std::span<char>, 6> parts;
  out.rows = entry.rows;
  for_each_array(out, [&](size_t i, auto& array) {
    array.resize(entry.lengths[i]);
    parts[i] = writable_bytes_of(array);
  });
  if (!file_->try_read_at(entry.offset, parts) ||
      (entry.is_trusted == 0 && checksum_of(out) != entry.checksum)) {
    entry.rows = 0;
    std::error_code ignored;
    fs::remove(path_, ignored);  // So that the next run makes a sound one.
    return false;
  }
  entry.is_trusted = 1;
  return true;
}

void Cache::write(size_t chunk, const Batch& batch) {
  if (!is_draft_ || is_full_) return;
  Entry entry{.checksum = checksum_of(batch), .rows = batch.rows, .is_trusted = 1};
  std::string bytes;
  for_each_array(batch, [&](size_t i, const auto& array) {
    entry.lengths[i] = array.size();
    bytes += bytes_of(array);
  });
  entry.offset = end_.fetch_add(bytes.size());
  try {
    if (entry.offset + bytes.size() > capacity_) throw Error("it has reached its size limit");
    file_->write_at(entry.offset, bytes);
    entries_[chunk] = entry;
  } catch (const Error& error) {
    if (!is_full_.exchange(true))
      log::info("The cache holds only part of the rows: {}", error.what());
  }
}

bool Cache::expect(size_t chunk) const {
  const Entry& entry = entries_[chunk];
  if (entry.rows == 0) return false;
  uint64_t size = uint64_t{entry.lengths[0]} * sizeof(Key);
  for (size_t i = 1; i < entry.lengths.size(); ++i) size += entry.lengths[i] * sizeof(float);
  file_->start_reading(entry.offset, size);
  return true;
}

}  // namespace fitmill
