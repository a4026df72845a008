#include "fitmill/kernels/optimizer.h"

#include <cmath>

#include "fitmill/base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/optimizer.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

template <Optimizer kOptimizer>
class Stepper {
 public:
  explicit Stepper(const UpdateRule& rule) : rule_(rule) {
    if constexpr (kOptimizer == Optimizer::kAdam) {
      const double unbias = std::sqrt(1 - std::pow(rule.beta2, rule.step));
      rule_.learning_rate *= unbias / (1 - std::pow(rule.momentum, rule.step));
      rule_.epsilon *= unbias;
    }
  }

  template <class Lanes>
  HWY_INLINE void operator()(Lanes lanes, Vec gradient, float* weights, float* state,
                             size_t state_stride) const {
    const Vec rate = splat(rule_.learning_rate);
    const Vec epsilon = splat(rule_.epsilon);
    Vec weight = lanes.load(weights);
    Vec first = lanes.load(state);
    gradient = hn::MulAdd(splat(rule_.l2), weight, gradient);

    if constexpr (kOptimizer == Optimizer::kMomentum) {
      first = hn::MulAdd(splat(rule_.momentum), first, gradient);
      weight = hn::NegMulAdd(rate, first, weight);
    } else if constexpr (kOptimizer == Optimizer::kAdagrad) {
      first = hn::MulAdd(gradient, gradient, first);
      weight = hn::NegMulAdd(rate, gradient / (hn::Sqrt(first) + epsilon), weight);
    } else if constexpr (kOptimizer == Optimizer::kAdam) {
      Vec squares = lanes.load(state + state_stride);
      first = hn::MulAdd(splat(1 - rule_.momentum), gradient - first, first);
      squares = hn::MulAdd(splat(1 - rule_.beta2), gradient * gradient - squares, squares);
      weight = hn::NegMulAdd(rate, first / (hn::Sqrt(squares) + epsilon), weight);
      lanes.store(squares, state + state_stride);
    } else {
      // FTRL-Proximal (McMahan et al., 2013), where `first` is -z times the rate. Before its first
      // gradient a weight is centred on its present value, or a random start would be erased.
      const Vec old_squares = lanes.load(state + state_stride);
      const Vec squares = hn::MulAdd(gradient, gradient, old_squares);
      const Vec root = hn::Sqrt(squares);
      first = hn::IfThenElse(old_squares == zero(), weight * epsilon, first);
      first =
          hn::NegMulAdd(rate, gradient, hn::MulAdd(root - hn::Sqrt(old_squares), weight, first));
      const Vec excess = hn::Abs(first) - rate * splat(rule_.l1);
      const Vec shrunk = hn::CopySign(hn::IfThenZeroElse(excess < zero(), excess), first);
      weight = hn::IfThenElse(squares == zero(), weight, shrunk / (root + epsilon));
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

}  // namespace

HWY_FLATTEN void update_dense(const UpdateRule& rule, std::span<float> weights, float* state,
                              size_t state_stride, const float* a, const float* b) {
  with_stepper(rule, [&](const auto step) {
    for_each_vector(weights.size(), [&](size_t i, auto lanes) {
      const Vec gradient = lanes.load(a + i) + (b == nullptr ? zero() : lanes.load(b + i));
      step(lanes, gradient, &weights[i], state + i, state_stride);
    });
  });
}

HWY_FLATTEN void update_rows(const UpdateRule& rule, std::span<const RowUpdate> updates,
                             std::span<const ColumnGradients> columns) {
  constexpr size_t kRowsAhead = 12;
  size_t width = 0;
  for (const ColumnGradients& run : columns) width += run.width;
  const size_t row_bytes = width * (1 + state_count(rule.optimizer)) * sizeof(float);

  with_stepper(rule, [&](const auto step) {
    size_t offset = 0;
    for (const ColumnGradients run : columns) {
      for (size_t n = 0; n < updates.size(); ++n) {
        if (offset == 0 && n + kRowsAhead < updates.size()) {
          prefetch<Access::kWrite>(updates[n + kRowsAhead].row, row_bytes);
        }
        const RowUpdate update = updates[n];
        const float* const a = run.sources[update.a.source] + update.a.index * run.width;
        const float* const b = run.sources[update.b.source] + update.b.index * run.width;
        for_each_vector(run.width, [&](size_t i, auto lanes) {
          float* const weights = update.row + offset + i;
          step(lanes, lanes.load(a + i) + lanes.load(b + i), weights, weights + width, width);
        });
      }
      offset += run.width;
    }
  });
}

}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(update_dense);
HWY_EXPORT(update_rows);

void update_dense(const UpdateRule& rule, std::span<float> weights, float* state,
                  size_t state_stride, const float* a, const float* b) {
  HWY_DYNAMIC_DISPATCH(update_dense)(rule, weights, state, state_stride, a, b);
}

void update_rows(const UpdateRule& rule, std::span<const RowUpdate> updates,
                 std::span<const ColumnGradients> columns) {
  HWY_DYNAMIC_DISPATCH(update_rows)(rule, updates, columns);
}

}  // namespace fitmill::kernels
#endif
