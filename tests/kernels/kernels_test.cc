#include <map>

#include "fitmill/kernels/elementwise.h"
#include "fitmill/kernels/gather.h"
#include "fitmill/kernels/matmul.h"
#include "fitmill/kernels/optimizer.h"
#include "fitmill/kernels/separators.h"
#include "on_each_target.h"

namespace fitmill::kernels {
namespace {

using Kernels = OnEachTarget;
ON_EACH_TARGET(Kernels);

TEST_P(Kernels, RunOnTheTargetThatTheTestNames) {
  const std::map<int64_t, int> wide{{HWY_AVX3, 16}, {HWY_AVX2, 8}};
  EXPECT_EQ(saturate_multipliers(1),
            2 * 12 * (wide.contains(GetParam()) ? wide.at(GetParam()) : 4));
}

TEST_P(Kernels, MatmulMatchesAtenInEveryShapeAndForm) {
  Random random(1);
  const auto pick = [&](std::initializer_list<int64_t> sizes) {
    return sizes.begin()[random.below(sizes.size())];
  };
  for (int trial = 0; trial < 400; ++trial) {
    const int64_t rows = pick({1, 2, 5, 6, 7, 13, 40, 70, 530});
    const int64_t depth = pick({0, 1, 3, 16, 37, 64, rows > 100 ? 130 : 700});
    const int64_t columns = trial % 4 == 0 ? 1 : 1 + random.below(150);
    const at::Tensor bias = at::randn({columns});
    const MatmulOptions options{random.below(2) == 0, random.below(2) == 0,
                                random.below(2) == 0 ? floats_of(bias).data() : nullptr,
                                random.below(2) == 0};
    const bool is_packed = random.below(2) == 0;
    const auto matrix = [&](int64_t m, int64_t n) {
      return is_packed ? at::randn({m, n}) : awkward(m, n);
    };
    const at::Tensor a = options.transpose_a ? matrix(depth, rows) : matrix(rows, depth);
    const at::Tensor b = options.transpose_b ? matrix(columns, depth) : matrix(depth, columns);
    for (const at::Tensor& operand : {a, b}) {
      if (random.below(2) == 0) operand.mul_(at::rand_like(operand) < 0.3);
    }

    const at::Tensor result = matrix(rows, columns);
    matmul(in(a), in(b), out(result), options);
    at::Tensor expected = (options.transpose_a ? a.t() : a)
                              .to(at::kDouble)
                              .mm((options.transpose_b ? b.t() : b).to(at::kDouble));
    if (options.bias != nullptr) expected += bias;
    ASSERT_TRUE(close(result, options.relu ? expected.relu() : expected, 3e-4))
        << "trial " << trial;
  }
}

TEST_P(Kernels, AMatmulRowDoesNotDependOnItsNeighbours) {
  // Among the dense rows, those that are mostly zeros have none skipped.
  const at::Tensor a = at::randn({50, 90});
  a.narrow(0, 20, 3).mul_(at::rand({3, 90}) < 0.2);
  const at::Tensor b = at::randn({90, 70});
  const at::Tensor all = at::empty({50, 70});
  const at::Tensor some = at::empty({3, 70});
  matmul(in(a), in(b), out(all));
  matmul(in(a.narrow(0, 20, 3)), in(b), out(some));
  EXPECT_TRUE(at::equal(some, all.narrow(0, 20, 3)));
}

TEST_P(Kernels, SkippingEitherOperandsZerosChangesNoBitOfAWeightsGradient) {
  const at::Tensor dense = at::randn({200, 70});
  const at::Tensor sparse = at::randn({200, 600}) * (at::rand({200, 600}) < 0.3);
  for (const auto& [a, b] : {std::pair(dense, sparse), std::pair(sparse, dense)}) {
    const at::Tensor skipped = at::empty({a.size(1), b.size(1)});
    const at::Tensor whole = at::zeros_like(skipped);
    matmul(in(a), in(b), out(skipped), {.transpose_a = true});
    matmul(in(a), in(b), out(whole), {.transpose_a = true, .accumulate = true});
    EXPECT_TRUE(at::equal(skipped, whole));
  }
}

TEST_P(Kernels, NeitherReluNorSkippingZerosHidesNan) {
  for (const float others : {0, 1}) {
    const at::Tensor a = at::full({1, 9}, others);
    a[0][4].fill_(NAN);
    const at::Tensor result = at::empty({1, 70});
    matmul(in(a), in(at::ones({9, 70})), out(result), {.relu = true});
    EXPECT_TRUE(result.isnan().all().item<bool>());
  }
}

TEST_P(Kernels, LossAndSigmoidMatchAtenAtEveryLength) {
  for (int64_t count = 1; count < 35; ++count) {
    const at::Tensor logits = at::randn({count}) * (count % 2 == 0 ? 3 : 100);
    const at::Tensor labels = at::rand({count}).round();
    const at::Tensor gradients = at::empty({count});
    const at::Tensor weights = at::rand({count});
    const double loss = logistic_loss(floats_of(logits), floats_of(labels).data(),
                                      floats_of(weights).data(), floats_of(gradients).data());
    EXPECT_NEAR(loss / count,
                at::binary_cross_entropy_with_logits(logits, labels, weights).item<double>(), 1e-4);
    EXPECT_TRUE(close(gradients, (logits.sigmoid() - labels) * weights, 1e-6));

    const at::Tensor probabilities = logits.clone();
    sigmoid(floats_of(probabilities));
    EXPECT_TRUE(close(probabilities, logits.sigmoid(), 1e-6));
    EXPECT_TRUE(probabilities.gt(0).logical_and(probabilities.lt(1)).all().item<bool>());

    const at::Tensor shares = logits.clone();
    softmax(floats_of(shares));
    EXPECT_TRUE(close(shares, logits.softmax(0), 1e-6));
    EXPECT_TRUE(shares.gt(0).all().item<bool>());
  }
}

TEST_P(Kernels, CatchingUpEqualsDecayInEachStep) {
  const UpdateRule rule{.learning_rate = 0.1, .epsilon = 1e-7};
  for (int64_t width = 1; width < 35; ++width) {
    const at::Tensor row =
        at::cat({at::randn({width}), at::rand({width}) + 0.1, at::full({1}, 2.0F)});
    row[width] = 0;
    const at::Tensor shrink = 1 - 0.1 * 1e-3 / (row.narrow(0, width, width).sqrt() + 1e-7);
    const at::Tensor expected = row.narrow(0, 0, width) * shrink.pow(5000);
    expected[0] = row[0];
    const auto clock = static_cast<float>(2 + 5000 * decay_of_step(rule, 1e-3));
    catch_up_rows(rule, std::array{floats_of(row).data()}, width, clock);
    EXPECT_TRUE(close(row.narrow(0, 0, width), expected, 1e-3));
    EXPECT_EQ(floats_of(row).back(), clock);
  }
}

TEST_P(Kernels, NanAndInfinityAreNoticedAtEveryPlace) {
  for (size_t place = 0; place < 35; ++place) {
    std::vector<float> values(35);
    EXPECT_TRUE(all_finite(values));
    values[place] = place % 2 == 0 ? NAN : -INFINITY;
    EXPECT_FALSE(all_finite(values));
    std::vector<float> spare(35);
    EXPECT_FALSE(std::isfinite(
        logistic_loss(values, spare.data(), std::vector(35, 1.0F).data(), spare.data())));
    sigmoid(values);
    EXPECT_EQ(all_finite(values), place % 2 != 0);
  }
}

at::Tensor tree_sum(const at::Tensor& terms) {
  if (terms.size(0) == 1) return terms[0];
  const int64_t half = std::bit_floor<uint64_t>(terms.size(0) - 1);
  return tree_sum(terms.slice(0, 0, half)) + tree_sum(terms.slice(0, half));
}

TEST_P(Kernels, SumTreeAddsInTheFixedOrderToTheBit) {
  for (int64_t count = 1; count < 20; ++count) {
    const at::Tensor terms = at::randn({count, 2 * count});
    std::vector<const float*> rows(count);
    for (int64_t i = 0; i < count; ++i) rows[i] = in(terms)[i];
    const at::Tensor sum = at::empty({2 * count});
    sum_tree(rows, floats_of(sum));
    EXPECT_TRUE(at::equal(sum, tree_sum(terms))) << count;
  }
}

TEST_P(Kernels, UniformNumbersAreTheSameOnEveryTarget) {
  std::vector<float> values(37);
  fill_uniform(0x500000007, 2, values);
  for (uint32_t i = 0; i < values.size(); ++i) {
    uint32_t x = i + 7;
    x = (x ^ x >> 16) * 0x7feb352d + 5;
    x = (x ^ x >> 15) * 0x846ca68b;
    EXPECT_EQ(values[i], (((x ^ x >> 16) >> 8) * 0x1p-24F - 0.5F) * 4);
  }
}

TEST_P(Kernels, GatherMatchesIndexSelect) {
  for (int64_t width = 1; width < 35; ++width) {
    const at::Tensor table = awkward(9, width + 1);
    const at::Tensor picks = at::randint(9, {70}, at::kLong);
    table[0].zero_();
    std::vector<const float*> rows;
    for (const int64_t pick : std::span(picks.data_ptr<int64_t>(), 70))
      rows.push_back(pick == 0 ? nullptr : in(table)[pick]);
    const at::Tensor wide = awkward(70, width);
    const at::Tensor narrow = awkward(70, 1);
    gather_rows(rows, std::array{out(wide), out(narrow)});
    EXPECT_TRUE(at::equal(at::cat({wide, narrow}, 1), table.index_select(0, picks)));
  }
}

TEST_P(Kernels, SeparatorsAreFoundAtEveryLength) {
  Random random(1);
  std::string text;
  std::vector<uint32_t> expected;
  while (text.size() < 150) {
    std::vector<uint32_t> found(text.size());
    found.resize(find_separators(text, '\xa7', '\n', found.data()));
    ASSERT_EQ(found, expected);
    text += "ab\xa7\n"[random.below(4)];
    if (text.back() != 'a' && text.back() != 'b') expected.push_back(text.size());
  }
}

// Each optimizer as its paper gives it.
struct PlainOptimizer {
  at::Tensor weights;
  at::Tensor first = at::zeros_like(weights);
  at::Tensor second = at::zeros_like(weights);

  void step(const UpdateRule& rule, const at::Tensor& raw_gradient) {
    const at::Tensor g = raw_gradient + rule.l2 * weights;
    const double rate = rule.learning_rate;
    if (rule.optimizer == Optimizer::kMomentum) {
      first = rule.momentum * first + g;
      weights = weights - rate * first;
    } else if (rule.optimizer == Optimizer::kAdagrad) {
      first = first + g * g;
      weights = weights - rate * g / (first.sqrt() + rule.epsilon);
    } else if (rule.optimizer == Optimizer::kAdam) {
      first = rule.momentum * first + (1 - rule.momentum) * g;
      second = rule.beta2 * second + (1 - rule.beta2) * g * g;
      const at::Tensor root = (second / (1 - std::pow(rule.beta2, rule.step))).sqrt();
      weights =
          weights - rate * first / (1 - std::pow(rule.momentum, rule.step)) / (root + rule.epsilon);
    } else {
      if (rule.step == 1) first = -weights * rule.epsilon / rate;
      first = first + g - ((second + g * g).sqrt() - second.sqrt()) / rate * weights;
      second = second + g * g;
      weights = -at::softshrink(first, rule.l1) * rate / (rule.epsilon + second.sqrt());
    }
  }
};

TEST_P(Kernels, OptimizersMatchAtenOnDenseWeightsAndScatteredRows) {
  constexpr uint32_t kRows = 70;
  for (const Optimizer optimizer :
       {Optimizer::kAdam, Optimizer::kAdagrad, Optimizer::kMomentum, Optimizer::kFtrl}) {
    for (const int64_t width : {2, 4, 17, 18, 35}) {
      const at::Tensor dense = at::randn({kRows, width});
      const at::Tensor state = at::zeros({2, kRows * width});
      const at::Tensor table = at::cat({dense, at::zeros({kRows, 2 * width})}, 1);
      PlainOptimizer plain{dense.to(at::kDouble)};
      for (int64_t step = 1; step <= 4; ++step) {
        const UpdateRule rule{optimizer, step, 0.1, 0.9, 0.99, 0.01, 0.5, 0.02};
        const at::Tensor terms = at::randn({2, kRows, width});
        plain.step(rule, terms.sum(0));
        update_dense(rule, floats_of(dense), floats_of(state).data(), kRows * width,
                     floats_of(terms[0]).data(), floats_of(terms[1]).data());

        const at::Tensor wide = terms.slice(2, 0, -1).contiguous();
        const at::Tensor narrow = terms.slice(2, -1).contiguous();
        const std::array<const float*, 2> wide_sources{floats_of(wide[0]).data(),
                                                       floats_of(wide[1]).data()};
        const std::array<const float*, 2> narrow_sources{floats_of(narrow[0]).data(),
                                                         floats_of(narrow[1]).data()};
        std::vector<float*> rows;
        std::vector<GradientTerms> row_terms;
        for (uint32_t row = kRows; row-- > 0;) {
          rows.push_back(out(table)[row]);
          row_terms.push_back({{0, row}, {1, row}});
        }
        update_rows(rule, rows, row_terms.data(),
                    std::array{ColumnGradients{static_cast<size_t>(width - 1), wide_sources},
                               ColumnGradients{1, narrow_sources}});
      }
      EXPECT_TRUE(close(dense, plain.weights));
      EXPECT_TRUE(at::equal(table.narrow(1, 0, width), dense));
    }
  }
}

}  // namespace
}  // namespace fitmill::kernels
