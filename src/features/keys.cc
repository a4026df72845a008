#include "fitmill/features/keys.h"

#include <xxhash.h>

#include "fitmill/base/random.h"

namespace fitmill {

KeySpace::KeySpace(std::string_view name) : seed_(XXH3_64bits(name.data(), name.size())) {}

Key KeySpace::of_text(std::string_view value) const {
  value = canonical(value);
  return XXH3_64bits_withSeed(value.data(), value.size(), seed_);
}

[[gnu::flatten]] void KeySpace::of_column(TextColumn cells, size_t count, Key* out,
                                          size_t stride) const {
  const KeySpace space = *this;  // A copy, which the writes cannot alias.
  for (size_t row = 0; row < count; ++row) out[row * stride] = space.of_text(cells[row]);
}

Key KeySpace::of_code(uint64_t kind, uint64_t code) const { return derive_seed(seed_, kind, code); }

}  // namespace fitmill
