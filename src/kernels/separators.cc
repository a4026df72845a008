#include "fitmill/kernels/separators.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/separators.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

size_t find_separators(std::string_view text, char a, char b, uint32_t* out) {
  constexpr hn::ScalableTag<uint32_t> kPlaces;
  constexpr hn::Rebind<uint8_t, decltype(kPlaces)> kBytes;
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  const auto first = hn::Set(kPlaces, static_cast<uint8_t>(a));
  const auto second = hn::Set(kPlaces, static_cast<uint8_t>(b));
  auto places = hn::Iota(kPlaces, 1);
  size_t count = 0;
  size_t at = 0;
  for (; at + kLanes <= text.size(); at += kLanes, places = places + hn::Set(kPlaces, kLanes)) {
    const auto chars = hn::PromoteTo(kPlaces, hn::LoadU(kBytes, bytes + at));
    const auto hits = hn::Or(chars == first, chars == second);
    hn::StoreU(hn::Compress(places, hits), kPlaces, out + count);
    count += hn::CountTrue(kPlaces, hits);
  }
  for (; at < text.size(); ++at) {
    if (text[at] == a || text[at] == b) out[count++] = at + 1;
  }
  return count;
}

}  // namespace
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
