#include <array>
#include <bit>
#include <span>
#include "fitmill/kernels/convolution.h"

#include <algorithm>
#include "fitmill/base/memory.h"
#include "fitmill/kernels/matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/image_convolution.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

constexpr size_t kSide = ImageConvolution::kSide;

// An image inside a border of zeros, in which each line of a filter's patch is one run.
class Padded {
 public:
  explicit Padded(const ImageConvolution& layer)
      : layer_(layer),
        line_((layer.width + kSide - 1) * layer.channels),
        values_((layer.height + kSide - 1) * line_, 0.0F) {}

  [[nodiscard]] size_t line() const { return line_; }
  [[nodiscard]] size_t patch_at(size_t y, size_t x) const {
    return y * line_ + x * layer_.channels;
  }
  float* data() { return values_.data(); }
  void clear() { std::ranges::fill(values_, 0.0F); }

  void load(const float* image) {
    for (size_t y = 0; y < layer_.height; ++y) std::copy_n(image + y * size(), size(), inside(y));
  }
  void store(float* image) {
    for (size_t y = 0; y < layer_.height; ++y) std::copy_n(inside(y), size(), image + y * size());
  }

 private:
  [[nodiscard]] size_t size() const { return layer_.width * layer_.channels; }
  float* inside(size_t y) { return &values_[patch_at(y + kSide / 2, kSide / 2)]; }

  const ImageConvolution& layer_;
  size_t line_;
  Buffer<float> values_;
};

HWY_INLINE void unfold(const ImageConvolution& layer, Padded& image, float* patches) {
  const size_t run = kSide * layer.channels;
  const size_t line = image.line();
  for (size_t y = 0; y < layer.height; ++y) {
    const float* from = image.data() + image.patch_at(y, 0);
    for (size_t x = 0; x < layer.width; ++x, from += layer.channels, patches += kSide * run) {
      for_each_vector(run, [&](size_t i, auto lanes) {
        for (size_t dy = 0; dy < kSide; ++dy)
          lanes.store(lanes.load(from + dy * line + i), patches + dy * run + i);
      });
    }
  }
}

HWY_INLINE void pool(const ImageConvolution& layer, const In responses, float* out,
                     uint8_t* chosen) {
  constexpr hn::RebindToUnsigned<decltype(kFloats)> kWords;
  constexpr hn::Rebind<uint8_t, decltype(kFloats)> kBytes;
  for (size_t y = 0; y < layer.height; y += 2) {
    for (size_t x = 0; x < layer.width; x += 2, out += responses.width, chosen += responses.width) {
      const size_t right = x + 1 < layer.width ? 1 : 0;
      const size_t down = y + 1 < layer.height ? layer.width : 0;
      const std::array<size_t, 4> corners{0, right, down, down + right};
      for_each_vector(responses.width, [&](size_t i, auto lanes) {
        Vec best = lanes.load(responses[y * layer.width + x] + i);
        auto winner = hn::Zero(kWords);
        for (uint32_t corner = 1; corner < corners.size(); ++corner) {
          const Vec value = lanes.load(responses[y * layer.width + x + corners[corner]] + i);
          winner =
              hn::IfThenElse(hn::RebindMask(kWords, value > best), hn::Set(kWords, corner), winner);
          best = hn::IfThenElse(value > best, value, best);
        }
        lanes.store(best, out + i);
        hn::StoreN(hn::TruncateTo(kBytes, winner), kBytes, chosen + i, responses.width - i);
      });
    }
  }
}

HWY_FLATTEN void convolve_images(const In in, const ImageConvolution& layer, const Out out,
                                 uint8_t* chosen) {
  const size_t pixels = layer.height * layer.width;
  const size_t depth = layer.weight.width;
  const size_t filters = layer.weight.count;
  Padded image(layer);
  Buffer<float> patches(pixels * depth);
  Buffer<float> values(pixels * filters);
  const Out responses{values.data(), pixels, filters, filters};
  for (size_t row = 0; row < in.count; ++row) {
    image.load(in[row]);
    unfold(layer, image, patches.data());
    kernels::matmul({patches.data(), pixels, depth, depth}, layer.weight, responses,
                    {.transpose_b = true, .bias = layer.bias, .relu = true});
    pool(layer, responses, out[row], chosen + row * out.width);
  }
}

struct Term {
  uint32_t offset;
  float scale;
};

// Adds scaled patches, found at the terms' offsets, to the patch `to`. A patch is three runs.
HWY_INLINE void add_patches(std::span<const Term> terms, size_t run, const float* from,
                            size_t from_line, float* to, size_t to_line) {
  if (terms.empty()) return;
  for_each_vector(run, [&](size_t i, auto lanes) {
    // Two sets of sums, to hide each other's latency.
    std::array<Vec, kSide> even{zero(), zero(), zero()};
    std::array<Vec, kSide> odd = even;
    const auto add = [&](Term term, std::array<Vec, kSide>& sums) {
      HWY_UNROLL(3)
      for (size_t dy = 0; dy < kSide; ++dy)
        sums[dy] = hn::MulAdd(splat(term.scale),
                              lanes.load(from + term.offset + dy * from_line + i), sums[dy]);
    };
    for (size_t n = 0; n + 1 < terms.size(); n += 2) {
      add(terms[n], even);
      add(terms[n + 1], odd);
    }
    if (terms.size() % 2 == 1) add(terms.back(), even);
    HWY_UNROLL(3)
    for (size_t dy = 0; dy < kSide; ++dy) {
      float* const sum = to + dy * to_line + i;
      lanes.store(lanes.load(sum) + even[dy] + odd[dy], sum);
    }
  });
}

// Pooling and ReLU stop the gradient of about seven responses in eight. So the rest are listed, by
// filter for the weights and by pixel for the image, rather than multiplied as a matrix.
HWY_FLATTEN void convolve_images_backward(const In in, const ImageConvolution& layer, const In out,
                                          const uint8_t* chosen, const In gradients,
                                          const ConvolutionGradients& result) {
  const size_t filters = layer.weight.count;
  const size_t cells = out.width / filters;
  const size_t run = kSide * layer.channels;
  Padded image(layer);
  Padded of_image(layer);
  const size_t line = image.line();
  const std::array<size_t, 4> corners{0, layer.channels, line, line + layer.channels};
  Buffer<uint32_t> origins;
  for (size_t y = 0; y < layer.height; y += 2) {
    for (size_t x = 0; x < layer.width; x += 2) origins.push_back(image.patch_at(y, x));
  }
  Buffer<float> passed(out.width);
  Buffer<Term> storage(std::max(cells, corners.size() * filters));
  Term* const terms = storage.data();
  std::fill_n(result.bias, filters, 0.0F);
  for (size_t filter = 0; filter < filters; ++filter)
    std::fill_n(result.weight[filter], kSide * run, 0.0F);

  for (size_t row = 0; row < in.count; ++row, chosen += out.width) {
    for (size_t at = 0; at < out.width; at += filters) {
      for_each_vector(filters, [&](size_t i, auto lanes) {
        const Vec gradient = hn::IfThenElseZero(lanes.load(out[row] + at + i) > zero(),
                                                lanes.load(gradients[row] + at + i));
        lanes.store(gradient, &passed[at + i]);
        lanes.store(lanes.load(result.bias + i) + gradient, result.bias + i);
      });
    }
    image.load(in[row]);
    for (size_t filter = 0; filter < filters; ++filter) {
      size_t count = 0;
      for (size_t cell = 0, at = filter; cell < cells; ++cell, at += filters) {
        terms[count] = {static_cast<uint32_t>(origins[cell] + corners[chosen[at]]), passed[at]};
        count += size_t{std::bit_cast<uint32_t>(passed[at]) != 0};
      }
      add_patches({terms, count}, run, image.data(), line, result.weight[filter], run);
    }
    if (result.inputs.data == nullptr) continue;

    of_image.clear();
    for (size_t cell = 0, at = 0; cell < cells; ++cell) {
      std::array<size_t, 4> counts{};
      for (size_t filter = 0; filter < filters; ++filter, ++at) {
        size_t& count = counts[chosen[at]];
        terms[chosen[at] * filters + count] = {static_cast<uint32_t>(filter * layer.weight.stride),
                                               passed[at]};
        count += size_t{std::bit_cast<uint32_t>(passed[at]) != 0};
      }
      for (size_t corner = 0; corner < corners.size(); ++corner) {
        add_patches({terms + corner * filters, counts[corner]}, run, layer.weight.data, run,
                    of_image.data() + origins[cell] + corners[corner], line);
      }
    }
    of_image.store(result.inputs[row]);
  }
}

}  // namespace
}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(convolve_images);
HWY_EXPORT(convolve_images_backward);

void convolve_images(In in, const ImageConvolution& layer, Out out, uint8_t* chosen) {
  HWY_DYNAMIC_DISPATCH(convolve_images)(in, layer, out, chosen);
}

void convolve_images_backward(In in, const ImageConvolution& layer, In out, const uint8_t* chosen,
                              In gradients, const ConvolutionGradients& result) {
  HWY_DYNAMIC_DISPATCH(convolve_images_backward)(in, layer, out, chosen, gradients, result);
}

}  // namespace fitmill::kernels
#endif
