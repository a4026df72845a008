#include "fitmill/base/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

constexpr size_t kPiece = size_t{1} << 20;

}  // namespace

ArchiveWriter::ArchiveWriter(const std::filesystem::path& path)
    : path_(path), file_(path), handle_(archive_write_new(), archive_free) {
  const auto write = [](archive*, void* context, const void* bytes, size_t size) -> la_ssize_t {
    auto& self = *static_cast<ArchiveWriter*>(context);
    try {
      self.file_.append({static_cast<const char*>(bytes), size});
      return size;
    } catch (...) {
      self.failure_ = std::current_exception();
      return -1;
    }
  };
  check(archive_write_add_filter_gzip(handle_.get()));
  // GNU's format takes names as bytes, whatever the locale.
  check(archive_write_set_format_gnutar(handle_.get()));
  check(archive_write_set_options(handle_.get(), "gzip:compression-level=0,gzip:!timestamp"));
  check(archive_write_set_bytes_in_last_block(handle_.get(), 1));
  check(archive_write_open(handle_.get(), this, nullptr, write, nullptr));
}

void ArchiveWriter::add_bytes(const std::string& name, std::string_view bytes) {
  add_header(name, AE_IFREG | 0644, bytes.size());
  add_contents(bytes);
}

void ArchiveWriter::add_file(const std::string& name, const std::filesystem::path& source) {
  const File file(source);
  const uint64_t size = file.size();
  add_header(name, AE_IFREG | static_cast<unsigned>(std::filesystem::status(source).permissions()),
             size);
  std::string block;
  for (uint64_t at = 0; at < size; at += block.size()) {
    block.resize(std::min<uint64_t>(size - at, kPiece));
    file.read_at(at, block);
    add_contents(block);
  }
}

void ArchiveWriter::add_folder(const std::string& name) { add_header(name, AE_IFDIR | 0755, 0); }

void ArchiveWriter::commit() {
  check(archive_write_close(handle_.get()));
  file_.commit();
}

void ArchiveWriter::add_header(const std::string& name, unsigned mode, uint64_t size) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_size(entry.get(), size);
  archive_entry_set_mode(entry.get(), mode);
  check(archive_write_header(handle_.get(), entry.get()));
}

void ArchiveWriter::add_contents(std::string_view bytes) {
  while (!bytes.empty()) {
    const la_ssize_t count =
        archive_write_data(handle_.get(), bytes.data(), std::min(bytes.size(), kPiece));
    check(count);
    bytes.remove_prefix(count);
  }
}

void ArchiveWriter::check(int64_t status) const {
  if (failure_) std::rethrow_exception(failure_);
  if (status >= 0) return;
  const char* const reason = archive_error_string(handle_.get());
  throw Error(Location{path_}, "cannot write: {}", printable(reason == nullptr ? "" : reason))
      .as_failure();
}

}  // namespace fitmill
