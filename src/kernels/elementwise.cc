#include "fitmill/kernels/elementwise.h"
#include <cmath>

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

// exp(-|x|), which cannot overflow. Past the limit, a probability is 0 or 1 to 15 places.
HWY_INLINE Vec decay(Vec x) { return hn::Exp(kFloats, hn::Neg(hn::Min(hn::Abs(x), splat(35)))); }

HWY_INLINE Vec probability(Vec logit, Vec decayed) {
  return hn::IfThenElse(logit < zero(), decayed, splat(1)) / (splat(1) + decayed);
}

void relu_backward(const In gradients, const In activations, const Out out, float* sums) {
  std::fill_n(sums, out.width, 0.0F);
  for (size_t row = 0; row < out.count; ++row) {
    for_each_vector(out.width, [&](size_t i, auto lanes) {
      const auto active = lanes.load(activations[row] + i) > zero();
      const Vec passed = hn::IfThenElseZero(active, lanes.load(gradients[row] + i));
      lanes.store(passed, out[row] + i);
      lanes.store(lanes.load(sums + i) + passed, sums + i);
    });
  }
}

void sum_columns(const In in, float* sums) {
  for_each_vector(in.width, [&](size_t i, auto lanes) {
    Vec sum = zero();
    for (size_t row = 0; row < in.count; ++row) sum = sum + lanes.load(in[row] + i);
    lanes.store(sum, sums + i);
  });
}

void dropout(const In in, float rate, uint64_t seed, const Out out) {
  const Vec scale = splat(1 / (1 - rate));
  for (size_t row = 0; row < in.count; ++row) {
    for_each_vector(in.width, [&](size_t i, auto lanes) {
      const auto kept = uniform(seed, row * in.width + i) >= splat(rate);
      lanes.store(hn::IfThenElseZero(kept, lanes.load(in[row] + i) * scale), out[row] + i);
    });
  }
}

void fill_uniform(uint64_t seed, float bound, std::span<float> out) {
  for_each_vector(out.size(), [&](size_t i, auto lanes) {
    lanes.store((uniform(seed, i) - splat(0.5F)) * splat(2 * bound), &out[i]);
  });
}

void sum_tree(std::span<const float* const> terms, std::span<float> out) {
  for_each_vector(out.size(), [&](size_t i, auto lanes) {
    // The sums of the finished subtrees, one for each set bit of the number of terms so far.
    std::array<Vec, 32> stack;
    size_t depth = 0;
    for (size_t term = 0; term < terms.size(); ++term) {
      Vec sum = lanes.load(terms[term] + i);
      const size_t merges = term + 1 == terms.size() ? depth : std::countr_one(term);
      for (size_t merge = 0; merge < merges; ++merge) sum = stack[--depth] + sum;
      stack[depth++] = sum;
    }
    lanes.store(depth == 0 ? zero() : stack[0], &out[i]);
  });
}

double logistic_loss(std::span<const float> logits, const float* labels, const float* weights,
                     float* gradients) {
  double total = 0;
  for_each_vector(logits.size(), [&](size_t i, auto lanes) {
    const Vec logit = lanes.load(&logits[i]);
    const Vec label = lanes.load(labels + i);
    const Vec weight = lanes.load(weights + i);
    const Vec decayed = decay(logit);
    lanes.store((probability(logit, decayed) - label) * weight, gradients + i);
    const Vec loss = hn::Max(logit, zero()) - logit * label + hn::Log1p(kFloats, decayed);
    total += hn::ReduceSum(kFloats, loss * weight);
  });
  return total;
}

void sigmoid(std::span<float> logits) {
  for_each_vector(logits.size(), [&](size_t i, auto lanes) {
    const Vec logit = lanes.load(&logits[i]);
    const Vec result = hn::Min(probability(logit, decay(logit)), splat(1 - 0x1p-24F));
    lanes.store(hn::IfThenElse(hn::IsNaN(logit), logit, result), &logits[i]);
  });
}

bool all_finite(std::span<const float> values) {
  auto finite = hn::IsFinite(zero());
  for_each_vector(values.size(), [&](size_t i, auto lanes) {
    finite = hn::And(finite, hn::IsFinite(lanes.load(&values[i])));
  });
  return hn::AllTrue(kFloats, finite);
}

void softmax(std::span<float> logits) {
  const auto present = [&](size_t i) {
    return hn::FirstN(kFloats, std::min(kLanes, logits.size() - i));
  };
  Vec highest = splat(-INFINITY);
  for_each_vector(logits.size(), [&](size_t i, auto lanes) {
    highest = hn::IfThenElse(present(i), hn::Max(highest, lanes.load(&logits[i])), highest);
  });
  highest = hn::MaxOfLanes(kFloats, highest);
  Vec sum = zero();
  for_each_vector(logits.size(), [&](size_t i, auto lanes) {
    const Vec power = hn::IfThenElseZero(present(i), decay(lanes.load(&logits[i]) - highest));
    lanes.store(power, &logits[i]);
    sum = sum + power;
  });
  sum = hn::SumOfLanes(kFloats, sum);
  for_each_vector(logits.size(), [&](size_t i, auto lanes) {
    lanes.store(lanes.load(&logits[i]) / sum, &logits[i]);
  });
}

HWY_FLATTEN void multiply_add(const In a, const In b, const In c, const Out out) {
  for (size_t row = 0; row < out.count; ++row) {
    for_each_vector(out.width, [&](size_t i, auto lanes) {
      const Vec term = c.data == nullptr ? zero() : lanes.load(c[row] + i);
      lanes.store(hn::MulAdd(lanes.load(a[row] + i), lanes.load(b[row] + i), term), out[row] + i);
    });
  }
}

HWY_FLATTEN void sum_products(const In a, const In b, float* sums) {
  std::fill_n(sums, a.width, 0.0F);
  for (size_t row = 0; row < a.count; ++row) {
    for_each_vector(a.width, [&](size_t i, auto lanes) {
      lanes.store(hn::MulAdd(lanes.load(a[row] + i), lanes.load(b[row] + i), lanes.load(sums + i)),
                  sums + i);
    });
  }
}

}  // namespace
}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(relu_backward);
HWY_EXPORT(sum_columns);
HWY_EXPORT(dropout);
HWY_EXPORT(fill_uniform);
HWY_EXPORT(sum_tree);
HWY_EXPORT(logistic_loss);
HWY_EXPORT(sigmoid);
HWY_EXPORT(all_finite);
HWY_EXPORT(softmax);
HWY_EXPORT(multiply_add);
HWY_EXPORT(sum_products);

void relu_backward(In gradients, In activations, Out out, float* sums) {
  HWY_DYNAMIC_DISPATCH(relu_backward)(gradients, activations, out, sums);
}

void sum_columns(In in, float* sums) { HWY_DYNAMIC_DISPATCH(sum_columns)(in, sums); }

void dropout(In in, float rate, uint64_t seed, Out out) {
  HWY_DYNAMIC_DISPATCH(dropout)(in, rate, seed, out);
}

void fill_uniform(uint64_t seed, float bound, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(fill_uniform)(seed, bound, out);
}

void sum_tree(std::span<const float* const> terms, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(sum_tree)(terms, out);
}

double logistic_loss(std::span<const float> logits, const float* labels, const float* weights,
                     float* gradients) {
  return HWY_DYNAMIC_DISPATCH(logistic_loss)(logits, labels, weights, gradients);
}

void sigmoid(std::span<float> logits) { HWY_DYNAMIC_DISPATCH(sigmoid)(logits); }

bool all_finite(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(all_finite)(values); }

void softmax(std::span<float> logits) { HWY_DYNAMIC_DISPATCH(softmax)(logits); }

void multiply_add(In a, In b, In c, Out out) { HWY_DYNAMIC_DISPATCH(multiply_add)(a, b, c, out); }

void sum_products(In a, In b, float* sums) { HWY_DYNAMIC_DISPATCH(sum_products)(a, b, sums); }

}  // namespace fitmill::kernels
#endif
