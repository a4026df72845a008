#include "fitmill/base/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "fitmill/base/range.h"
#include "fitmill/base/thread_pool.h"

namespace fitmill {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kArenaRegion = size_t{64} << 20;

}  // namespace

Mapping::Mapping(size_t size, int protection, int flags, int descriptor) {
  if (size == 0) return;
  void* const start = mmap(nullptr, size, protection, flags, descriptor, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  owner_ = std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); });
  bytes_ = {static_cast<std::byte*>(start), size};
}

Mapping Mapping::zeroed(size_t size) {
  Mapping mapping(size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  const auto address = reinterpret_cast<uintptr_t>(mapping.bytes_.data());
  mapping.bytes_ = mapping.bytes_.subspan(round_up(address, kHugePage) - address, size);
  madvise(mapping.bytes_.data(), size, MADV_HUGEPAGE);
  return mapping;
}

Mapping Mapping::of_file(int descriptor, size_t size) {
  return {size, PROT_READ, MAP_SHARED, descriptor};
}

std::byte* Arena::allocate(size_t size) {
  size = round_up(size, kCacheLine);
  const std::scoped_lock lock(mutex_);
  if (size > free_.size()) {
    free_ = regions_.emplace_back(Mapping::zeroed(round_up(size, kArenaRegion))).bytes();
    untouched_ = free_.size();
  }
  std::byte* const block = free_.data();
  free_ = free_.subspan(size);
  return block;
}

void Arena::prepare(size_t size, ThreadPool& pool) {
  untouched_ = std::min(untouched_, free_.size()) / kHugePage * kHugePage;
  const size_t ready = free_.size() - untouched_;
  if (size <= ready) return;
  const size_t pages =
      std::min(round_up(divide_up(size - ready, kHugePage), pool.size()), untouched_ / kHugePage);
  pool.run(pages, [&](size_t page, size_t /*thread*/) { free_[ready + page * kHugePage] = {}; });
  untouched_ -= pages * kHugePage;
}

}  // namespace fitmill
