// The three products of a dense layer, on one core, beside LibTorch's. `zeros` is the percentage of
// inputs and gradients that a ReLU has left zero.

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/rand.h>
#include <benchmark/benchmark.h>

#include "fitmill/kernels/matmul.h"

namespace fitmill {
namespace {

enum class Product : uint8_t { kForward, kInputGradient, kWeightGradient };

template <class T>
kernels::Rows<T> rows_of(const at::Tensor& matrix) {
  const auto width = static_cast<size_t>(matrix.size(1));
  return {matrix.data_ptr<float>(), static_cast<size_t>(matrix.size(0)), width, width};
}

void multiply(benchmark::State& state, Product product) {
  at::set_num_threads(1);
  const auto thinned = [&](int64_t width) {
    return at::rand({state.range(0), width}).sub(state.range(4) / 100.0).relu();
  };
  const at::Tensor inputs = thinned(state.range(1));
  const at::Tensor weights = at::rand({state.range(1), state.range(2)});
  const at::Tensor gradients = thinned(state.range(2));
  const kernels::MatmulOptions options{.transpose_a = product == Product::kWeightGradient,
                                       .transpose_b = product == Product::kInputGradient};
  const at::Tensor& a = options.transpose_b ? gradients : inputs;
  const at::Tensor& b = options.transpose_a ? gradients : weights;
  const at::Tensor left = options.transpose_a ? a.t() : a;
  const at::Tensor right = options.transpose_b ? b.t() : b;
  at::Tensor out = at::empty({left.size(0), right.size(1)});
  while (state.KeepRunning()) {
    if (state.range(3) == 1) {
      at::mm_out(out, left, right);
    } else {
      kernels::matmul(rows_of<const float>(a), rows_of<const float>(b), rows_of<float>(out),
                      options);
    }
  }
  state.counters["flops"] = {2.0 * out.numel() * left.size(1),
                             benchmark::Counter::kIsIterationInvariantRate};
}

void shapes(benchmark::Benchmark* bench) {
  bench->ArgNames({"rows", "in", "out", "libtorch", "zeros"});
  for (const int64_t libtorch : {0, 1}) {
    bench->Args({512, 429, 400, libtorch, 0})->Args({512, 512, 256, libtorch, 0});
    bench->Args({64, 400, 400, libtorch, 0})->Args({8192, 1024, 1024, libtorch, 0});
  }
  for (const int64_t zeros : {45, 60, 75, 90})
    bench->Args({512, 429, 400, 0, zeros})->Args({64, 400, 400, 0, zeros});
}

BENCHMARK_CAPTURE(multiply, forward, Product::kForward)->Apply(shapes);
BENCHMARK_CAPTURE(multiply, input_gradient, Product::kInputGradient)->Apply(shapes);
BENCHMARK_CAPTURE(multiply, weight_gradient, Product::kWeightGradient)->Apply(shapes);

}  // namespace
}  // namespace fitmill
