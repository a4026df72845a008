#include "fitmill/base/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include <algorithm>
#include <vector>

#include "fitmill/base/file.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;

// gzip cannot shrink anything by more than this.
constexpr uint64_t kHighestRatio = 1032;
constexpr size_t kBlock = size_t{1} << 20;

void check_inside(const fs::path& path, const fs::path& folder, const ArchiveReader::Entry& entry) {
  if (*fs::weakly_canonical(path).lexically_relative(folder).begin() == "..")
    throw Error("its entry {} leads outside it", quote(entry.name.string()));
}

void extract(const fs::path& path, const fs::path& folder) {
  ArchiveReader reader(path);
  std::vector<ArchiveReader::Entry> links;
  std::string block;
  while (const auto entry = reader.next()) {
    const fs::path target = folder / entry->name;
    check_inside(target, folder, *entry);
    if (S_ISDIR(entry->mode)) make_folder(target);
    if (!entry->target.empty()) links.push_back(*entry);
    if (!entry->target.empty() || !S_ISREG(entry->mode)) continue;
    make_folder(target.parent_path());
    const File file(target, O_WRONLY | O_CREAT | O_TRUNC, (entry->mode & 0755) | 0600);
    for (uint64_t at = 0; at < entry->size; at += block.size()) {
      block.resize(std::min<uint64_t>(entry->size - at, kBlock));
      reader.read(block);
      file.write_at(at, block);
    }
  }
  // Last, so that no file is written through one.
  for (const ArchiveReader::Entry& link : links) {
    const fs::path name = folder / link.name;
    check_inside(name.parent_path(), folder, link);
    make_folder(name.parent_path());
    if (S_ISLNK(link.mode)) {
      fs::create_symlink(link.target, name);
    } else {
      check_inside(folder / link.target, folder, link);
      fs::create_hard_link(folder / link.target, name);
    }
  }
  // Where a link leads depends on the others.
  for (const ArchiveReader::Entry& link : links) {
    const fs::path name = folder / link.name;
    check_inside(fs::is_symlink(name) ? name.parent_path() / fs::read_symlink(name) : name, folder,
                 link);
  }
}

}  // namespace

ArchiveReader::ArchiveReader(const fs::path& path) : handle_(archive_read_new(), archive_free) {
  archive_read_support_filter_gzip(handle_.get());
  archive_read_support_format_tar(handle_.get());
  if (archive_read_open_filename(handle_.get(), path.c_str(), kBlock) != ARCHIVE_OK) throw fault();
  most_bytes_ = fs::file_size(path) * kHighestRatio;
}

std::optional<ArchiveReader::Entry> ArchiveReader::next() {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(handle_.get(), &entry);
  if (status == ARCHIVE_EOF) return std::nullopt;
  if (status < ARCHIVE_WARN || archive_entry_pathname(entry) == nullptr) throw fault();
  const uint64_t size = archive_entry_size(entry);
  if (size > most_bytes_) throw fault();
  most_bytes_ -= size;
  const char* target = archive_entry_symlink(entry);
  if (target == nullptr) target = archive_entry_hardlink(entry);
  return Entry{archive_entry_pathname(entry), archive_entry_mode(entry), size,
               target == nullptr ? "" : target};
}

void ArchiveReader::read(std::span<char> out) {
  while (!out.empty()) {
    const la_ssize_t count = archive_read_data(handle_.get(), out.data(), out.size());
    if (count <= 0) throw fault();
    out = out.subspan(count);
  }
}

Error ArchiveReader::fault() const {
  const char* const reason = archive_error_string(handle_.get());
  return Error("it is not a sound tar.gz file ({})",
               printable(reason == nullptr ? "cut short" : reason));
}

bool is_archive(const fs::path& path) {
  const std::string name = lowercase(path.filename().string());
  return fs::is_regular_file(path) &&
         (name.ends_with(".tar.gz") || name.ends_with(".tgz") || name.ends_with(".tar"));
}

void extract_archive(const fs::path& path, const fs::path& folder) try {
  make_folder(folder);
  extract(path, fs::canonical(folder));
} catch (const Error& error) {
  throw error.at({path});
} catch (const fs::filesystem_error& error) {
  throw Error(Location{path}, "cannot unpack it: {}", error.code().message());
}

}  // namespace fitmill
