#include "fitmill/kernels/separators.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/separators.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {

size_t find_separators(std::string_view text, char a, char b, uint32_t* out) {
  constexpr hn::ScalableTag<uint8_t> kBytes;
  constexpr size_t kBlock = 64;
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  size_t count = 0;
  size_t at = 0;
  for (; at + kBlock <= text.size(); at += kBlock) {
    uint64_t found = 0;
    for (size_t i = 0; i < kBlock; i += hn::MaxLanes(kBytes)) {
      const auto chars = hn::LoadU(kBytes, bytes + at + i);
      const auto hits = hn::Or(chars == hn::Set(kBytes, a), chars == hn::Set(kBytes, b));
      found |= hn::BitsFromMask(kBytes, hits) << i;
    }
    // A fixed number at a time, needed or not, which spares a mispredicted branch for each block.
    uint32_t* to = out + count;
    count += std::popcount(found);
    while (found != 0) {
      HWY_UNROLL(16)
      for (size_t i = 0; i < 16; ++i, found &= found - 1) *to++ = at + 1 + std::countr_zero(found);
    }
  }
  for (; at < text.size(); ++at) {
    if (text[at] == a || text[at] == b) out[count++] = at + 1;
  }
  return count;
}

}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(find_separators);

size_t find_separators(std::string_view text, char a, char b, uint32_t* out) {
  return HWY_DYNAMIC_DISPATCH(find_separators)(text, a, b, out);
}

}  // namespace fitmill::kernels
#endif
