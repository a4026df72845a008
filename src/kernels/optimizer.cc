#include "fitmill/kernels/optimizer.h"

#include <cmath>

#include "fitmill/base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/optimizer.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

// One float in the narrowest vector, whose root and quotient come soonest.
struct Single {
  static constexpr hn::CappedTag<float, 1> kTag{};
  [[nodiscard]] static HWY_INLINE auto load(const float* from) { return hn::LoadU(kTag, from); }
  static HWY_INLINE void store(hn::Vec<decltype(kTag)> value, float* to) {
    hn::StoreU(value, kTag, to);
  }
};

template <Optimizer kOptimizer>
class Stepper {
 public:
  explicit Stepper(const UpdateRule& rule) : rule_(without_bias(rule)) {}

  template <class Lanes, class V>
  HWY_INLINE void operator()(Lanes lanes, V gradient, float* weights, float* state,
                             size_t state_stride) const {
    const auto all = [](float value) { return hn::Set(hn::DFromV<V>(), value); };
    const V rate = all(rule_.learning_rate);
    const V epsilon = all(rule_.epsilon);
    V weight = lanes.load(weights);
    V first = lanes.load(state);
    gradient = hn::MulAdd(all(rule_.l2), weight, gradient);

    if constexpr (kOptimizer == Optimizer::kMomentum) {
      first = hn::MulAdd(all(rule_.momentum), first, gradient);
      weight = hn::NegMulAdd(rate, first, weight);
    } else if constexpr (kOptimizer == Optimizer::kAdagrad) {
      first = hn::MulAdd(gradient, gradient, first);
      weight = hn::NegMulAdd(rate, gradient / (hn::Sqrt(first) + epsilon), weight);
    } else if constexpr (kOptimizer == Optimizer::kAdam) {
      V squares = lanes.load(state + state_stride);
      first = hn::MulAdd(all(1 - rule_.momentum), gradient - first, first);
      squares = hn::MulAdd(all(1 - rule_.beta2), gradient * gradient - squares, squares);
      weight = hn::NegMulAdd(rate, first / (hn::Sqrt(squares) + epsilon), weight);
      lanes.store(squares, state + state_stride);
    } else {
      // FTRL-Proximal (McMahan et al., 2013), where `first` is -z times the rate. Before its first
      // gradient a weight is centred on its present value, or a random start would be erased.
      const V old_squares = lanes.load(state + state_stride);
      const V squares = hn::MulAdd(gradient, gradient, old_squares);
      const V root = hn::Sqrt(squares);
      first = hn::IfThenElse(old_squares == all(0), weight * epsilon, first);
      first =
          hn::NegMulAdd(rate, gradient, hn::MulAdd(root - hn::Sqrt(old_squares), weight, first));
      const V excess = hn::Abs(first) - rate * all(rule_.l1);
      const V shrunk = hn::CopySign(hn::IfThenZeroElse(excess < all(0), excess), first);
      weight = hn::IfThenElse(squares == all(0), weight, shrunk / (root + epsilon));
      lanes.store(squares, state + state_stride);
    }
    lanes.store(first, state);
    lanes.store(weight, weights);
  }

 private:
  UpdateRule rule_;
};

template <class Body>
HWY_INLINE void with_stepper(const UpdateRule& rule, const Body& body) {
  switch (rule.optimizer) {
    case Optimizer::kAdam:
      return body(Stepper<Optimizer::kAdam>(rule));
    case Optimizer::kAdagrad:
      return body(Stepper<Optimizer::kAdagrad>(rule));
    case Optimizer::kMomentum:
      return body(Stepper<Optimizer::kMomentum>(rule));
    case Optimizer::kFtrl:
      return body(Stepper<Optimizer::kFtrl>(rule));
  }
}

HWY_FLATTEN void update_dense(const UpdateRule& rule, std::span<float> weights, float* state,
                              size_t state_stride, const float* a, const float* b) {
  with_stepper(rule, [&](const auto step) {
    for_each_vector(weights.size(), [&](size_t i, auto lanes) {
      const Vec gradient = lanes.load(a + i) + (b == nullptr ? zero() : lanes.load(b + i));
      step(lanes, gradient, &weights[i], state + i, state_stride);
    });
  });
}

HWY_FLATTEN void update_rows(const UpdateRule& rule, std::span<float* const> rows,
                             const GradientTerms* terms, std::span<const ColumnGradients> columns) {
  // A block's rows stay in the L1 cache through all their runs, while the next block's arrive.
  constexpr size_t kBlock = 32;
  size_t width = 0;
  for (const ColumnGradients& run : columns) width += run.width;
  const size_t row_bytes = width * (1 + state_count(rule.optimizer)) * sizeof(float);

  with_stepper(rule, [&](const auto step) {
    for (size_t first = 0; first < rows.size(); first += kBlock) {
      size_t offset = 0;
      for (const ColumnGradients run : columns) {
        const auto source = [&](GradientRow term) {
          return run.sources[term.source] + term.index * run.width;
        };
        const auto update = [&](size_t n, size_t i, auto lanes) {
          if (offset + i == 0 && n + kBlock < rows.size())
            prefetch<Access::kWrite>(rows[n + kBlock], row_bytes);
          const float* const a = source(terms[n].a) + i;
          const float* const b = source(terms[n].b) + i;
          __builtin_prefetch(a + 2 * kBlock * run.width);
          __builtin_prefetch(b + 2 * kBlock * run.width);
          float* const weights = rows[n] + offset + i;
          step(lanes, lanes.load(a) + lanes.load(b), weights, weights + width, width);
        };
        const size_t end = std::min(first + kBlock, rows.size());
        if (run.width == 1) {
          for (size_t n = first; n < end; ++n) update(n, 0, Single{});
        } else {
          for_each_vector_of_rows(first, end, run.width, update);
        }
        offset += run.width;
      }
    }
  });
}

HWY_FLATTEN void catch_up_rows(const UpdateRule& rule, std::span<float* const> rows, size_t width,
                               float clock) {
  constexpr size_t kRowsAhead = 16;
  const size_t stamp = width * (1 + state_count(rule.optimizer));
  const bool is_adaptive = rule.optimizer != Optimizer::kMomentum;
  for (size_t n = 0; n < rows.size(); ++n) {
    if (n + kRowsAhead < rows.size())
      prefetch<Access::kWrite>(rows[n + kRowsAhead], (stamp + 1) * sizeof(float));
    float* const row = rows[n];
    const Vec elapsed = splat(row[stamp] - clock);
    row[stamp] = clock;
    for_each_vector(width, [&](size_t i, auto lanes) {
      // The last state is the squared gradients, which set each weight's own rate.
      const Vec state = lanes.load(row + stamp - width + i);
      const Vec exponent =
          is_adaptive ? elapsed / (hn::Sqrt(state) + splat(rule.epsilon)) : elapsed;
      const Vec factor =
          hn::Exp(kFloats, hn::Max(hn::IfThenZeroElse(state == zero(), exponent), splat(-30)));
      const Vec weight = lanes.load(row + i) * factor;
      lanes.store(hn::IfThenZeroElse(hn::Abs(weight) < splat(1e-20F), weight),
                  row + i);  // Never denormal.
    });
  }
}

}  // namespace
}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(update_dense);
HWY_EXPORT(update_rows);
HWY_EXPORT(catch_up_rows);

UpdateRule without_bias(UpdateRule rule) {
  if (rule.optimizer != Optimizer::kAdam) return rule;
  const double unbias = std::sqrt(1 - std::pow(rule.beta2, rule.step));
  rule.learning_rate *= unbias / (1 - std::pow(rule.momentum, rule.step));
  rule.epsilon *= unbias;
  return rule;
}

void update_dense(const UpdateRule& rule, std::span<float> weights, float* state,
                  size_t state_stride, const float* a, const float* b) {
  HWY_DYNAMIC_DISPATCH(update_dense)(rule, weights, state, state_stride, a, b);
}

void update_rows(const UpdateRule& rule, std::span<float* const> rows, const GradientTerms* terms,
                 std::span<const ColumnGradients> columns) {
  HWY_DYNAMIC_DISPATCH(update_rows)(rule, rows, terms, columns);
}

void catch_up_rows(const UpdateRule& rule, std::span<float* const> rows, size_t width,
                   float clock) {
  HWY_DYNAMIC_DISPATCH(catch_up_rows)(rule, rows, width, clock);
}

double decay_of_step(const UpdateRule& rule, double l2) {
  const double decay = rule.learning_rate * l2;
  if (rule.optimizer == Optimizer::kAdam)
    return decay * std::sqrt(1 - std::pow(rule.beta2, rule.step));
  return rule.optimizer == Optimizer::kMomentum ? decay / (1 - rule.momentum) : decay;
}

}  // namespace fitmill::kernels
#endif
