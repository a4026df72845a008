#include "data/arrays/array_file.h"

#include <archive.h>
#include <archive_entry.h>
#include <xxhash.h>

#include "data/opener.h"
#include "fitmill/base/error.h"
#include "fitmill/base/file.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

// The members of a zip file.
class Members {
 public:
  explicit Members(std::string_view bytes) {
    archive_read_support_format_zip(handle_.get());
    check(archive_read_open_memory(handle_.get(), bytes.data(), bytes.size()));
  }

  /// Moves to the next member, and returns its name without `.npy`.
  std::optional<std::string> next() {
    archive_entry* entry = nullptr;
    if (check(archive_read_next_header(handle_.get(), &entry)) == ARCHIVE_EOF) return std::nullopt;
    const char* const name = archive_entry_pathname(entry);
    return name != nullptr ? std::filesystem::path(name).stem() : "";
  }

  /// Stops once `has_enough` says so of the last piece's size.
  Buffer<char> read(const std::function<bool(size_t)>& has_enough) {
    constexpr size_t kPiece = size_t{64} << 10;
    Buffer<char> bytes;
    for (size_t count = 1; count > 0;) {
      const size_t filled = bytes.size();
      bytes.resize(filled + kPiece);
      count = check(archive_read_data(handle_.get(), &bytes[filled], kPiece));
      bytes.resize(filled + count);
      if (has_enough(count)) break;
    }
    return bytes;
  }

 private:
  la_ssize_t check(la_ssize_t status) {
    if (status >= 0) return status;
    const char* const reason = archive_error_string(handle_.get());
    throw Error("the file is damaged ({})", printable(reason == nullptr ? "cut short" : reason));
  }

  std::unique_ptr<archive, decltype(&archive_free)> handle_{archive_read_new(), archive_free};
};

}  // namespace

bool is_npz(const FileInfo& file) {
  const Mapping mapping = open_contents(file)->map();
  const std::string_view bytes = bytes_of(mapping.bytes());
  try {
    Members members(bytes);
    return members.next() && Array::recognises(bytes_of(members.read([](size_t) { return true; })));
  } catch (const Error& error) {
    throw error.at({file.path});
  }
}

std::vector<Array> load_arrays(const FileInfo& file, const DataOptions& options,
                               uint64_t& checksum) {
  const auto mapping = std::make_shared<Mapping>(open_contents(file)->map());
  const std::string_view bytes = bytes_of(mapping->bytes());
  checksum = XXH3_64bits(bytes.data(), bytes.size());
  std::string place = file.path;
  try {
    if (!bytes.starts_with("PK")) return {Array("", bytes, mapping)};
    std::vector<Array> arrays;
    std::atomic<int64_t> spare = Expansion::kSpareBytes;
    Expansion expansion(file.size, options.max_expansion, spare);
    Members members(bytes);
    while (const auto name = members.next()) {
      if (*name == "indptr")
        throw Error("this is a sparse matrix").with_hint("save it in libsvm format");
      if (!name->empty()) place = file.path + ": " + *name;
      const auto contents = std::make_shared<Buffer<char>>(members.read([&](size_t count) {
        if (!expansion.allows(count)) throw expansion.excess();
        return false;
      }));
      arrays.emplace_back(*name, bytes_of(*contents), contents);
    }
    if (arrays.empty()) throw Error("the file holds no array");
    return arrays;
  } catch (const Error& error) {
    throw error.at({place});
  }
}

}  // namespace fitmill
