#include "fitmill/storage/contents.h"

#include "fitmill/base/file.h"
#include "fitmill/storage/uri.h"
#include "storage/object_store.h"

namespace fitmill {
namespace {

class LocalContents final : public Contents {
 public:
  explicit LocalContents(const FileInfo& info)
      : file_(info.path), size_(info.size), modified_ns_(info.modified_ns) {}

  [[nodiscard]] uint64_t size() const override { return size_; }
  void read_at(uint64_t offset, std::span<char> out) const override { file_.read_at(offset, out); }
  void expect(uint64_t offset, uint64_t size) const override { file_.start_reading(offset, size); }
  void check_unchanged() const override {
    if (file_.modified_ns() != modified_ns_) throw changed_while_read(file_.path());
  }
  [[nodiscard]] Mapping map() const override { return file_.map(); }

 private:
  File file_;
  uint64_t size_;
  int64_t modified_ns_;
};

}  // namespace

Mapping Contents::map() const {
  Mapping mapping = Mapping::zeroed(size());
  auto bytes = mapping.bytes();
  read_at(0, writable_bytes_of(bytes));
  return mapping;
}

std::shared_ptr<const Contents> open_contents(const FileInfo& file) {
  if (file.copy) return file.copy;
  if (is_remote(file.path)) return store_of(file.path).open(file);
  return std::make_shared<LocalContents>(file);
}

Error changed_while_read(const std::string& path) {
  return Error(Location{path}, "the file changed while it was being read")
      .with_hint("wait until it is complete, or use a copy");
}

}  // namespace fitmill
