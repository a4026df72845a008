#include "fitmill/kernels/bags.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bags.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

// Calls `body(example, group, begin, end, scaled)` for each run of entries that `pooling` sums.
// `scaled(entry, vector)` applies an entry's value, at no cost where there are none.
template <class Body>
HWY_INLINE void for_each_group(const Bags bags, Pooling pooling, const Body& body) {
  const size_t groups = pooling == Pooling::kByField ? bags.fields : 1;
  const size_t step = pooling == Pooling::kByField ? 1 : bags.fields;
  const auto run = [&](const auto& scaled) {
    const uint32_t* start = bags.starts;
    for (size_t example = 0; example < bags.examples; ++example) {
      for (size_t group = 0; group < groups; ++group, start += step) {
        body(example, group, start[0], start[step], scaled);
      }
    }
  };
  if (bags.values == nullptr) {
    run([](size_t /*entry*/, Vec vector) { return vector; });
  } else {
    run([values = bags.values](size_t entry, Vec vector) { return vector * splat(values[entry]); });
  }
}

// Calls `body(example, place, i, begin, end, scaled, lanes)` for each vector `i` of each such run.
// `place` is where its sum goes in the example's row.
template <class Body>
HWY_INLINE void for_each_sum(const Bags& bags, Pooling pooling, size_t width, const Body& body) {
  const auto each_group = [&](const auto& each_vector) {
    for_each_group(bags, pooling,
                   [&](size_t row, size_t group, size_t begin, size_t end, auto scaled) {
                     each_vector([&](size_t i, auto lanes) {
                       body(row, group * width + i, i, begin, end, scaled, lanes);
                     });
                   });
  };
  if (width > kLanes) return each_group([&](const auto& one) { for_each_vector(width, one); });
  // With one vector to a row, its kind is chosen once.
  for_each_vector(
      width, [&](size_t i, auto lanes) { each_group([&](const auto& one) { one(i, lanes); }); });
}

HWY_FLATTEN void pool(const Bags& bags, Pooling pooling, const In vectors, const Out out) {
  const uint32_t* const slots = bags.slots;
  for_each_sum(
      bags, pooling, vectors.width,
      [&](size_t row, size_t place, size_t i, size_t at, size_t end, auto scaled, auto lanes) {
        Vec sum = zero();
        for (; at < end; ++at) sum = sum + scaled(at, lanes.load(vectors[slots[at]] + i));
        lanes.store(sum, out[row] + place);
      });
}

HWY_FLATTEN void pool_backward(const Bags& bags, Pooling pooling, const In gradients,
                               const Out vector_gradients) {
  const uint32_t* const slots = bags.slots;
  for_each_sum(
      bags, pooling, vector_gradients.width,
      [&](size_t row, size_t place, size_t i, size_t at, size_t end, auto scaled, auto lanes) {
        const Vec gradient = lanes.load(gradients[row] + place);
        for (; at < end; ++at) {
          float* const sum = vector_gradients[slots[at]] + i;
          lanes.store(lanes.load(sum) + scaled(at, gradient), sum);
        }
      });
}

HWY_FLATTEN void factorize(const Bags& bags, const In vectors, const Out sums, const Out out) {
  const uint32_t* const slots = bags.slots;
  for_each_group(bags, Pooling::kByExample,
                 [&](size_t row, size_t /*group*/, size_t begin, size_t end, auto scaled) {
                   Vec pairs = zero();
                   for_each_vector(vectors.width, [&](size_t i, auto lanes) {
                     Vec sum = zero();
                     for (size_t at = begin; at < end; ++at) {
                       const Vec vector = scaled(at, lanes.load(vectors[slots[at]] + i));
                       pairs = hn::MulAdd(vector, sum, pairs);
                       sum = sum + vector;
                     }
                     lanes.store(sum, sums[row] + i);
                     if (out.width > 1) {
                       lanes.store(pairs, out[row] + i);
                       pairs = zero();
                     }
                   });
                   if (out.width == 1) *out[row] = hn::ReduceSum(kFloats, pairs);
                 });
}

HWY_FLATTEN void factorize_backward(const Bags& bags, const In vectors, const In sums,
                                    const In gradients, const Out vector_gradients) {
  const uint32_t* const slots = bags.slots;
  for_each_group(bags, Pooling::kByExample,
                 [&](size_t row, size_t /*group*/, size_t begin, size_t end, auto scaled) {
                   for_each_vector(vectors.width, [&](size_t i, auto lanes) {
                     const Vec gradient = gradients.width == 1 ? splat(*gradients[row])
                                                               : lanes.load(gradients[row] + i);
                     const Vec sum = lanes.load(sums[row] + i);
                     for (size_t at = begin; at < end; ++at) {
                       const Vec others = sum - scaled(at, lanes.load(vectors[slots[at]] + i));
                       float* const to = vector_gradients[slots[at]] + i;
                       lanes.store(hn::MulAdd(scaled(at, gradient), others, lanes.load(to)), to);
                     }
                   });
                 });
}

}  // namespace
}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(pool);
HWY_EXPORT(pool_backward);
HWY_EXPORT(factorize);
HWY_EXPORT(factorize_backward);

void pool(const Bags& bags, Pooling pooling, In vectors, Out out) {
  HWY_DYNAMIC_DISPATCH(pool)(bags, pooling, vectors, out);
}

void pool_backward(const Bags& bags, Pooling pooling, In gradients, Out vector_gradients) {
  HWY_DYNAMIC_DISPATCH(pool_backward)(bags, pooling, gradients, vector_gradients);
}

void factorize(const Bags& bags, In vectors, Out sums, Out out) {
  HWY_DYNAMIC_DISPATCH(factorize)(bags, vectors, sums, out);
}

void factorize_backward(const Bags& bags, In vectors, In sums, In gradients, Out vector_gradients) {
  HWY_DYNAMIC_DISPATCH(factorize_backward)(bags, vectors, sums, gradients, vector_gradients);
}

}  // namespace fitmill::kernels
#endif
