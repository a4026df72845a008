#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <vector>

namespace fitmill {

class ThreadPool;

inline constexpr size_t kCacheLine = 64;

enum class Access : uint8_t { kRead, kWrite };

/// Starts to bring `size` bytes into the cache. Takes no branch that depends on their alignment.
template <Access kAccess = Access::kRead>
[[gnu::always_inline]] inline void prefetch(const void* start, size_t size) {
  const auto* const bytes = static_cast<const char*>(start);
  for (size_t at = 0; at < size; at += kCacheLine) {
    __builtin_prefetch(bytes + at, kAccess == Access::kWrite);
  }
  if (size > 0) __builtin_prefetch(bytes + size - 1, kAccess == Access::kWrite);
}

/// Reads `size` bytes in order. Unlike a long run of prefetches, no part of this is dropped.
inline void pull_into_cache(const void* start, size_t size) {
  for (size_t at = 0; at < size; at += kCacheLine)
    (void)static_cast<const volatile char*>(start)[at];
}

/// Starts storage on a cache line, and leaves new elements uninitialised.
template <class T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{kCacheLine}));
  }
  void deallocate(T* data, size_t /*count*/) {
    ::operator delete(static_cast<void*>(data), std::align_val_t{kCacheLine});
  }
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  bool operator==(const BufferAllocator&) const = default;
};

/// A vector for hot loops: `resize` does not write the new elements.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

/// Memory that the kernel maps, and that is unmapped with the last copy of this.
class Mapping {
 public:
  Mapping() = default;

  /// Zeroed memory, on huge pages where the system grants them.
  static Mapping zeroed(size_t size);

  /// The contents of an open file, read-only.
  static Mapping of_file(int descriptor, size_t size);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  Mapping(size_t size, int protection, int flags, int descriptor);

  std::shared_ptr<void> owner_;
  std::span<std::byte> bytes_;
};

/// Hands out zeroed blocks that start on a cache line and live as long as it does.
/// `allocate` is thread-safe.
class Arena {
 public:
  std::byte* allocate(size_t size);

  /// Has the kernel supply the next `size` bytes now, with all of the pool's threads at once. A
  /// thread that meets a new huge page in the middle of a round holds up the others.
  void prepare(size_t size, ThreadPool& pool);

 private:
  std::mutex mutex_;
  std::vector<Mapping> regions_;
  std::span<std::byte> free_;
  /// How much of the end of `free_` has not been prepared.
  size_t untouched_ = 0;
};

}  // namespace fitmill
