#include "fitmill/features/keys.h"

#include <xxhash.h>

#include <bit>
#include <cstring>

#include "fitmill/base/random.h"

namespace fitmill {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kWord = sizeof(uint64_t);

// Most values fit a word. This hashes them one to one, with no branch on their length.
Key of_word(uint64_t seed, uint64_t word) {
  uint64_t hash = (word ^ seed) * kGoldenGamma;
  hash = (hash ^ (hash >> 32)) * kGoldenGamma;
  return hash ^ (hash >> 32);
}

}  // namespace

KeySpace::KeySpace(std::string_view name) : seed_(XXH3_64bits(name.data(), name.size())) {}

[[gnu::noinline, gnu::flatten]] Key KeySpace::of_text(std::string_view value) const {
  value = canonical(value);
  if (value.size() > kWord) return XXH3_64bits_withSeed(value.data(), value.size(), seed_);
  uint64_t word = 0;
  for (size_t i = 0; i < value.size(); ++i)
    word |= uint64_t{static_cast<uint8_t>(value[i])} << (8 * i);
  return of_word(seed_, word);
}

void KeySpace::of_column(TextColumn cells, size_t count, Key* out, size_t stride) const {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  const uint64_t seed = seed_;
  for (size_t row = 0; row < count; ++row) {
    const auto [word, mask, size] = cells.peek(row);
    // Spaces and points, which may have to go, are among the bytes below '/'.
    const bool is_plain =
        size <= kWord && ((word - kEachByte * '/') & mask & (kEachByte << 7)) == 0;
    if (is_plain) [[likely]] {
      out[row * stride] = of_word(seed, word);
      continue;
    }
    out[row * stride] = of_text(cells[row]);
  }
}

Key KeySpace::of_code(uint64_t kind, uint64_t code) const { return derive_seed(seed_, kind, code); }

}  // namespace fitmill
