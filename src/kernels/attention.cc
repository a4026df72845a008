#include "fitmill/kernels/attention.h"

#include "fitmill/base/memory.h"
#include "fitmill/kernels/dots.h"
#include "fitmill/kernels/elementwise.h"
#include "fitmill/kernels/matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

// One example's work at a time, which stays in the cache where a batch's would not.
class Example {
 public:
  Example(In vectors, const Attention& attention)
      : attention_(attention),
        width_(attention.weight.count),
        count_(vectors.width / width_),
        products_(matrix(product_values_, width_)),
        hidden_(matrix(hidden_values_, attention.weight.width)),
        shares_(pair_count(count_)),
        score_gradients_(shares_.size()) {}

  HWY_FLATTEN void attend(const float* vectors) {
    for_each_vector(width_, [&](size_t k, auto lanes) {
      float* product = products_.data + k;
      for (size_t i = 1; i < count_; ++i) {
        const Vec vector = lanes.load(vectors + i * width_ + k);
        for (size_t j = 0; j < i; ++j, product += width_)
          lanes.store(vector * lanes.load(vectors + j * width_ + k), product);
      }
    });
    kernels::matmul(products_, attention_.weight, hidden_, {.bias = attention_.bias, .relu = true});
    kernels::matmul(hidden_, {attention_.query, hidden_.width, 1, 1},
                    {shares_.data(), shares_.size(), 1, 1});
    kernels::softmax(shares_);
  }

  void write(float* out) const {
    kernels::matmul({shares_.data(), 1, shares_.size(), shares_.size()}, products_,
                    {out, 1, width_, width_});
  }

  HWY_FLATTEN void backward(const float* vectors, const float* gradient, float* of_vectors,
                            const AttentionGradients& out) {
    const size_t pairs = shares_.size();
    kernels::matmul(products_, {gradient, width_, 1, 1}, {score_gradients_.data(), pairs, 1, 1});
    Vec mean = zero();
    for_each_vector(pairs, [&](size_t i, auto lanes) {
      mean = hn::MulAdd(lanes.load(&shares_[i]), lanes.load(&score_gradients_[i]), mean);
    });
    mean = hn::SumOfLanes(kFloats, mean);
    for_each_vector(pairs, [&](size_t i, auto lanes) {
      lanes.store(lanes.load(&shares_[i]) * (lanes.load(&score_gradients_[i]) - mean),
                  &score_gradients_[i]);
    });

    // The hidden values, and then the products, give way to their gradients.
    for_each_vector(hidden_.width, [&](size_t k, auto lanes) {
      const Vec query = lanes.load(attention_.query + k);
      Vec of_query = zero();
      Vec of_bias = zero();
      for (size_t pair = 0; pair < pairs; ++pair) {
        const Vec hidden = lanes.load(hidden_[pair] + k);
        const Vec of_score = splat(score_gradients_[pair]);
        const Vec passed = hn::IfThenElseZero(hidden > zero(), of_score * query);
        of_query = hn::MulAdd(of_score, hidden, of_query);
        of_bias = of_bias + passed;
        lanes.store(passed, hidden_[pair] + k);
      }
      lanes.store(lanes.load(out.query + k) + of_query, out.query + k);
      lanes.store(lanes.load(out.bias + k) + of_bias, out.bias + k);
    });
    kernels::matmul(products_, hidden_, out.weight, {.transpose_a = true, .accumulate = true});
    kernels::matmul(hidden_, attention_.weight, products_, {.transpose_b = true});

    for_each_vector(width_, [&](size_t k, auto lanes) {
      const Vec of_sum = lanes.load(gradient + k);
      for (size_t i = 0, pair = 0; i < count_; ++i) {
        const Vec vector = lanes.load(vectors + i * width_ + k);
        Vec sum = zero();
        for (size_t j = 0; j < i; ++j, ++pair) {
          const Vec of_product =
              hn::MulAdd(splat(shares_[pair]), of_sum, lanes.load(products_[pair] + k));
          float* const other = of_vectors + j * width_ + k;
          sum = hn::MulAdd(of_product, lanes.load(vectors + j * width_ + k), sum);
          lanes.store(hn::MulAdd(of_product, vector, lanes.load(other)), other);
        }
        lanes.store(sum, of_vectors + i * width_ + k);
      }
    });
  }

 private:
  Out matrix(Buffer<float>& values, size_t width) const {
    values.resize(pair_count(count_) * width);
    return {values.data(), pair_count(count_), width, width};
  }

  Attention attention_;
  size_t width_;
  size_t count_;
  Buffer<float> product_values_;
  Buffer<float> hidden_values_;
  Out products_;
  Out hidden_;
  Buffer<float> shares_;
  Buffer<float> score_gradients_;
};

void attend_to_pairs(In vectors, const Attention& attention, Out out) {
  Example example(vectors, attention);
  for (size_t row = 0; row < vectors.count; ++row) {
    example.attend(vectors[row]);
    example.write(out[row]);
  }
}

void attend_to_pairs_backward(In vectors, const Attention& attention, In gradients,
                              const AttentionGradients& out) {
  Example example(vectors, attention);
  for (size_t row = 0; row < vectors.count; ++row) {
    example.attend(vectors[row]);
    example.backward(vectors[row], gradients[row], out.vectors[row], out);
  }
}

}  // namespace
}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(attend_to_pairs);
HWY_EXPORT(attend_to_pairs_backward);

void attend_to_pairs(In vectors, const Attention& attention, Out out) {
  HWY_DYNAMIC_DISPATCH(attend_to_pairs)(vectors, attention, out);
}

void attend_to_pairs_backward(In vectors, const Attention& attention, In gradients,
                              const AttentionGradients& out) {
  HWY_DYNAMIC_DISPATCH(attend_to_pairs_backward)(vectors, attention, gradients, out);
}

}  // namespace fitmill::kernels
#endif
