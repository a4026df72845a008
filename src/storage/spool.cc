#include "fitmill/storage/spool.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "fitmill/base/range.h"
#include "fitmill/base/temporary.h"
#include "fitmill/base/thread_pool.h"
#include "fitmill/storage/uri.h"
#include "storage/object_store.h"

namespace fitmill {
namespace {

// Bytes in blocks of one size, which lie anywhere in a spool.
struct SpooledContents final : Contents {
  SpooledContents(std::shared_ptr<Spool> owner, uint64_t bytes_in_block)
      : spool(std::move(owner)), block_size(bytes_in_block) {}

  [[nodiscard]] uint64_t size() const override { return total; }

  void read_at(uint64_t offset, std::span<char> out) const override {
    while (!out.empty()) {
      const auto part = out.first(std::min(out.size(), block_size - offset % block_size));
      spool->read_at(place_of(offset), part);
      offset += part.size();
      out = out.subspan(part.size());
    }
  }

  void expect(uint64_t offset, uint64_t size) const override {
    spool->expect(place_of(offset), size);
  }

  [[nodiscard]] uint64_t place_of(uint64_t offset) const {
    return blocks.at(offset / block_size) + offset % block_size;
  }

  std::shared_ptr<Spool> spool;
  uint64_t block_size;
  std::vector<uint64_t> blocks;
  uint64_t total = 0;
};

void spool_objects(std::vector<FileInfo*> objects, const std::shared_ptr<Spool>& spool,
                   const std::function<bool(std::string_view)>& is_read_in_parts) {
  constexpr uint64_t kLargestWhole = uint64_t{1} << 20;
  ThreadPool pool(kRequestsAtOnce);
  pool.run(objects.size(), [&](size_t task, size_t /*thread*/) {
    if (objects[task]->size <= kLargestWhole) return;
    std::string head(16, '\0');
    open_contents(*objects[task])->read_at(0, head);
    if (is_read_in_parts(head)) objects[task] = nullptr;
  });
  std::erase(objects, nullptr);

  std::vector<std::shared_ptr<SpooledContents>> copies;
  std::vector<std::pair<size_t, size_t>> requests;
  for (const FileInfo* const object : objects) {
    auto& copy = *copies.emplace_back(std::make_shared<SpooledContents>(spool, kRequestBytes));
    copy.total = object->size;
    copy.blocks.resize(divide_up(object->size, kRequestBytes));
    for (size_t i = 0; i < copy.blocks.size(); ++i) requests.emplace_back(copies.size() - 1, i);
  }
  std::vector<Buffer<char>> buffers(pool.size());
  pool.run(requests.size(), [&](size_t task, size_t thread) {
    const auto [object, block] = requests[task];
    Buffer<char>& bytes = buffers[thread];
    bytes.resize(std::min(kRequestBytes, copies[object]->total - block * kRequestBytes));
    open_contents(*objects[object])->read_at(block * kRequestBytes, bytes);
    copies[object]->blocks[block] = spool->append(bytes_of(bytes));
  });
  pool.run(objects.size(), [&](size_t object, size_t /*thread*/) {
    open_contents(*objects[object])->check_unchanged();
    objects[object]->copy = copies[object];
  });
}

}  // namespace

uint64_t Spool::append(std::string_view bytes) try {
  const uint64_t offset = end_.fetch_add(bytes.size());
  const size_t near = std::min(bytes.size(), kInMemory - std::min(offset, kInMemory));
  {
    const std::scoped_lock lock(mutex_);
    if (memory_.bytes().empty()) memory_ = Mapping::zeroed(kInMemory);
    if (near < bytes.size() && !file_) {
      const TemporaryFolder folder;
      file_.emplace(folder.path() / "spool", O_RDWR | O_CREAT | O_EXCL, 0600);
    }
  }
  if (near > 0) std::memcpy(&memory_.bytes()[offset], bytes.data(), near);
  if (near < bytes.size() && file_) file_->write_at(offset + near - kInMemory, bytes.substr(near));
  return offset;
} catch (const Error& error) {
  throw Error(error).with_hint(
      "this data is unpacked before it is read; TMPDIR names the folder, which needs room for it");
}

void Spool::read_at(uint64_t offset, std::span<char> out) const {
  const size_t near = std::min(out.size(), kInMemory - std::min(offset, kInMemory));
  if (near > 0) std::memcpy(out.data(), &memory_.bytes()[offset], near);
  if (near < out.size() && file_) file_->read_at(offset + near - kInMemory, out.subspan(near));
}

void Spool::expect(uint64_t offset, uint64_t size) const {
  if (offset >= kInMemory && file_) file_->start_reading(offset - kInMemory, size);
}

void spool_stream(ByteStream& stream, const std::shared_ptr<Spool>& spool, FileInfo& file) {
  thread_local Buffer<char> block(size_t{512} << 10);
  const auto copy = std::make_shared<SpooledContents>(spool, block.size());
  while (const size_t count = stream.fill(block)) {
    copy->blocks.push_back(spool->append({block.data(), count}));
    copy->total += count;
  }
  file.copy = copy;
  file.size = copy->total;
}

void spool_distant(std::span<FileInfo> files, const std::shared_ptr<Spool>& spool,
                   const std::function<bool(std::string_view)>& is_read_in_parts) {
  std::vector<FileInfo*> objects;
  for (FileInfo& file : files) {
    if (file.copy) continue;
    if (file.is_pipe) spool_stream(*open_stream(file), spool, file);
    if (is_remote(file.path)) objects.push_back(&file);
  }
  if (!objects.empty()) spool_objects(std::move(objects), spool, is_read_in_parts);
}

}  // namespace fitmill
