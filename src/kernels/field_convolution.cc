#include "fitmill/kernels/convolution.h"

#include <algorithm>
#include "fitmill/base/memory.h"
#include "fitmill/base/range.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/field_convolution.cc"
#include <hwy/foreach_target.h>
// Only after the line above.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

// The taps of the filter at `field` that fall on fields, and the field under the first of all.
struct Taps {
  Range inside;
  ptrdiff_t origin;
};

HWY_INLINE Taps taps_at(const FieldConvolution& layer, size_t field) {
  const size_t taps = layer.weight.width / layer.channels;
  const size_t before = (taps - 1) / 2;
  return {{(before - std::min(before, field)) * layer.channels,
           std::min(taps, layer.fields + before - field) * layer.channels},
          static_cast<ptrdiff_t>((field - before) * layer.channels)};
}

HWY_FLATTEN void convolve_fields(const In in, const FieldConvolution& layer, const Out out,
                                 const Out chosen) {
  const size_t width = in.width / (layer.fields * layer.channels);
  const size_t filters = layer.weight.count;
  // Each lane has its own largest values so far, in falling order, and their fields.
  Buffer<float> storage(2 * kLanes * layer.keep);
  float* const values = storage.data();
  float* const fields = values + kLanes * layer.keep;
  const auto convolve = [&](size_t row, size_t filter, size_t k, auto lanes) {
    for (size_t field = 0; field < layer.fields; ++field) {
      const auto [inside, origin] = taps_at(layer, field);
      Vec value = splat(layer.bias[filter]);
      for (size_t tap = inside.begin; tap < inside.end; ++tap)
        value = hn::MulAdd(splat(layer.weight[filter][tap]),
                           lanes.load(in[row] + (origin + tap) * width + k), value);

      Vec source = splat(field);
      for (size_t rank = 0; rank < std::min(field, layer.keep); ++rank) {
        const Vec old_value = AllLanes::load(values + rank * kLanes);
        const Vec old_source = AllLanes::load(fields + rank * kLanes);
        const auto wins = value > old_value;
        AllLanes::store(hn::IfThenElse(wins, value, old_value), values + rank * kLanes);
        AllLanes::store(hn::IfThenElse(wins, source, old_source), fields + rank * kLanes);
        value = hn::IfThenElse(wins, old_value, value);
        source = hn::IfThenElse(wins, old_source, source);
      }
      if (field >= layer.keep) continue;
      AllLanes::store(value, values + field * kLanes);
      AllLanes::store(source, fields + field * kLanes);
    }
    // tanh keeps the order, so only the kept values need it.
    for (size_t rank = 0; rank < layer.keep; ++rank) {
      const size_t place = (rank * filters + filter) * width + k;
      lanes.store(hn::Tanh(kFloats, AllLanes::load(values + rank * kLanes)), out[row] + place);
      lanes.store(AllLanes::load(fields + rank * kLanes), chosen[row] + place);
    }
  };
  for (size_t row = 0; row < in.count; ++row) {
    for (size_t filter = 0; filter < filters; ++filter)
      for_each_vector(width, [&](size_t k, auto lanes) { convolve(row, filter, k, lanes); });
  }
}

HWY_FLATTEN void convolve_fields_backward(const In in, const FieldConvolution& layer, const In out,
                                          const In chosen, const In gradients,
                                          const ConvolutionGradients& result) {
  const size_t width = in.width / (layer.fields * layer.channels);
  const size_t filters = layer.weight.count;
  // For each filter, a vector of sums for each weight and then one for the bias.
  const size_t stride = (layer.weight.width + 1) * kLanes;
  Buffer<float> sums(filters * stride, 0.0F);
  Buffer<float> kept(layer.keep * kLanes);
  const auto add = [](Vec term, float* to) { AllLanes::store(AllLanes::load(to) + term, to); };
  const auto pass_back = [&](size_t row, size_t filter, size_t k, auto lanes) {
    const auto place = [&](size_t rank) { return (rank * filters + filter) * width + k; };
    for (size_t rank = 0; rank < layer.keep; ++rank) {
      const Vec value = lanes.load(out[row] + place(rank));
      AllLanes::store(
          lanes.load(gradients[row] + place(rank)) * hn::NegMulAdd(value, value, splat(1)),
          &kept[rank * kLanes]);
    }
    float* const own_sums = &sums[filter * stride];
    for (size_t field = 0; field < layer.fields; ++field) {
      Vec gradient = zero();
      for (size_t rank = 0; rank < layer.keep; ++rank) {
        gradient = hn::IfThenElse(lanes.load(chosen[row] + place(rank)) == splat(field),
                                  AllLanes::load(&kept[rank * kLanes]), gradient);
      }
      add(gradient, own_sums + stride - kLanes);
      const auto [inside, origin] = taps_at(layer, field);
      for (size_t tap = inside.begin; tap < inside.end; ++tap) {
        const size_t at = (origin + tap) * width + k;
        add(gradient * lanes.load(in[row] + at), own_sums + tap * kLanes);
        float* const to = result.inputs[row] + at;
        lanes.store(hn::MulAdd(splat(layer.weight[filter][tap]), gradient, lanes.load(to)), to);
      }
    }
  };
  for (size_t row = 0; row < in.count; ++row) {
    std::fill_n(result.inputs[row], in.width, 0.0F);
    for (size_t filter = 0; filter < filters; ++filter)
      for_each_vector(width, [&](size_t k, auto lanes) { pass_back(row, filter, k, lanes); });
  }
  for (size_t filter = 0; filter < filters; ++filter) {
    const auto total = [&](size_t n) {
      return hn::ReduceSum(kFloats, AllLanes::load(&sums[filter * stride + n * kLanes]));
    };
    for (size_t tap = 0; tap < layer.weight.width; ++tap) result.weight[filter][tap] = total(tap);
    result.bias[filter] = total(layer.weight.width);
  }
}

}  // namespace
}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(convolve_fields);
HWY_EXPORT(convolve_fields_backward);

void convolve_fields(In in, const FieldConvolution& layer, Out out, Out chosen) {
  HWY_DYNAMIC_DISPATCH(convolve_fields)(in, layer, out, chosen);
}

void convolve_fields_backward(In in, const FieldConvolution& layer, In out, In chosen, In gradients,
                              const ConvolutionGradients& result) {
  HWY_DYNAMIC_DISPATCH(convolve_fields_backward)(in, layer, out, chosen, gradients, result);
}

}  // namespace fitmill::kernels
#endif
