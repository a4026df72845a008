#include "fitmill/embedding/key_index.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "fitmill/base/error.h"
#include "fitmill/base/range.h"

namespace fitmill {
namespace {

// Of the five slots of a bucket, on average. Above this, too many buckets overflow.
constexpr size_t kMostKeysPerBucket = 3;

}  // namespace

KeyIndex::KeyIndex() : KeyIndex(size_t{1}) {}

KeyIndex::KeyIndex(size_t buckets_per_partition)
    : storage_(Mapping::zeroed(kPartitions * buckets_per_partition * sizeof(Bucket))) {
  adopt(storage_.bytes());
}

KeyIndex::KeyIndex(std::span<const std::byte> bytes) {
  if (!std::has_single_bit(bytes.size()) || bytes.size() < kPartitions * sizeof(Bucket)) {
    throw Error("the table's index has the wrong size");
  }
  adopt(bytes);
}

void KeyIndex::adopt(std::span<const std::byte> bytes) {
  buckets_ = {reinterpret_cast<const Bucket*>(bytes.data()), bytes.size() / sizeof(Bucket)};
  mask_ = buckets_.size() / kPartitions - 1;
  shift_ = 64 - std::countr_zero(buckets_.size());
}

KeyIndex KeyIndex::copy(Range partitions) const {
  if (std::ranges::any_of(buckets_of(partitions),
                          [](const Bucket& bucket) { return bucket.used > Bucket::kSlots; }))
    throw Error("the table's index is damaged");
  KeyIndex copy(mask_ + 1);
  std::ranges::copy(bytes(partitions),
                    copy.storage_.bytes().begin() + bytes({0, partitions.begin}).size());
  return copy;
}

void KeyIndex::insert(uint64_t key, uint32_t number) {
  auto* const buckets = reinterpret_cast<Bucket*>(storage_.bytes().data());
  size_t at = home_of(key);
  for (; buckets[at].used == Bucket::kSlots; at = after(at)) buckets[at].has_overflowed = 1;
  Bucket& bucket = buckets[at];
  bucket.keys[bucket.used] = key;
  bucket.entries[bucket.used++] = number + 1;
}

std::vector<uint64_t> KeyIndex::keys_of(size_t partition, size_t count) const {
  std::vector<uint64_t> keys(count);
  for (const Bucket& bucket : buckets_of({partition, partition + 1})) {
    for (size_t i = 0; i < Bucket::kSlots && bucket.entries[i] != 0; ++i) {
      if (bucket.entries[i] > count) throw Error("the table's index is damaged");
      keys[bucket.entries[i] - 1] = bucket.keys[i];
    }
  }
  return keys;
}

void KeyIndex::clear(size_t partition) {
  const size_t size = (mask_ + 1) * sizeof(Bucket);
  std::ranges::fill(storage_.bytes().subspan(partition * size, size), std::byte{0});
}

void KeyIndex::reserve(size_t keys, ThreadPool& pool) {
  if (keys <= (mask_ + 1) * kMostKeysPerBucket) return;
  KeyIndex larger(std::bit_ceil(divide_up(keys, kMostKeysPerBucket)));
  pool.run(kPartitions, [&](size_t partition, size_t /*thread*/) {
    for (const Bucket& bucket : buckets_of({partition, partition + 1})) {
      for (size_t i = 0; i < bucket.used; ++i) larger.insert(bucket.keys[i], bucket.entries[i] - 1);
    }
  });
  *this = std::move(larger);
}

std::vector<uint64_t> KeyIndex::some_keys(size_t count) const {
  std::vector<uint64_t> keys;
  for (const Bucket& bucket : buckets_) {
    for (size_t i = 0; i < Bucket::kSlots; ++i) {
      if (keys.size() == count) return keys;
      if (bucket.entries[i] != 0) keys.push_back(bucket.keys[i]);
    }
  }
  return keys;
}

}  // namespace fitmill
