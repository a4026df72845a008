#include "fitmill/models/operations.h"

#include <torch/csrc/autograd/autograd.h>

#include "fitmill/models/embedding.h"
#include "models/plain.h"
#include "on_each_target.h"

namespace fitmill {
namespace {

using Operations = OnEachTarget;
ON_EACH_TARGET(Operations);

at::Tensor leaf(int64_t rows, int64_t columns) {
  return awkward(rows, columns).detach().requires_grad_();
}

void expect_same_function(const at::Tensor& fused, const at::Tensor& plain,
                          const std::vector<at::Tensor>& leaves) {
  ASSERT_TRUE(close(fused, plain));
  const at::Tensor upstream = awkward(plain.size(0), plain.size(1));
  const auto actual = torch::autograd::grad({fused}, leaves, {upstream});
  const auto expected = torch::autograd::grad({plain}, leaves, {upstream}, /*retain_graph=*/true);
  for (size_t i = 0; i < leaves.size(); ++i)
    EXPECT_TRUE(close(actual[i], expected[i], 1e-3)) << "leaf " << i;
}

// Nine rows of three fields, with random vectors, and beside them the same in plain ATen.
struct Example {
  Example(int64_t width, bool is_ragged)
      : layout{3, 2, is_ragged ? std::vector<uint32_t>{} : std::vector<uint32_t>{0, 1, 4, 5}},
        table({{static_cast<size_t>(width), 0}, {1, 0}}, 0, 0) {
    Random random(width);
    batch.numbers.assign(18, 0.5);
    if (is_ragged) batch.bag_starts = {0};
    std::vector<int64_t> bags;
    for (size_t bag = 0; bag < 27; ++bag) {
      const size_t size = is_ragged
                              ? random.below(4)
                              : layout.field_starts[bag % 3 + 1] - layout.field_starts[bag % 3];
      for (size_t i = 0; i < size; ++i) {
        bags.push_back(bag);
        batch.keys.push_back(scramble(random.below(12)));
        if (is_ragged) batch.values.push_back(random.below(5) / 2.0F - 1);
      }
      if (is_ragged) batch.bag_starts.push_back(batch.keys.size());
    }
    input.load(layout, table, batch);
    for (const at::Tensor& matrix : input.vectors()) matrix.normal_().requires_grad_();
    bag_of = at::tensor(bags);
  }

  /// [entries, width]
  [[nodiscard]] at::Tensor entries(size_t embedding) const {
    const auto slots = input.distinct().slots();
    const at::Tensor picked = input.vectors()[embedding].index_select(
        0, at::tensor(std::vector<int64_t>(slots.begin(), slots.end())));
    return batch.values.empty()
               ? picked
               : picked * at::tensor(at::ArrayRef(batch.values.data(), batch.values.size()))
                              .unsqueeze(1);
  }

  /// [rows, fields, width]
  [[nodiscard]] at::Tensor fields(size_t embedding) const {
    const at::Tensor all = entries(embedding);
    return at::zeros({27, all.size(1)}).index_add(0, bag_of, all).view({9, 3, -1});
  }

  [[nodiscard]] at::Tensor pair_sum() const {
    const at::Tensor squares =
        at::zeros({27}).index_add(0, bag_of, entries(0).square().sum(1)).view({9, 3}).sum(1);
    return 0.5 * (fields(0).sum(1).square().sum(1) - squares).unsqueeze(1);
  }

  Layout layout;
  Table table;
  Batch batch{.rows = 9};
  Input input;
  at::Tensor bag_of;
};

at::Tensor plain_dots(const at::Tensor& vectors) {
  const at::Tensor pairs = at::tril_indices(vectors.size(1), vectors.size(1), -1);
  const at::Tensor dots =
      vectors.bmm(vectors.mT()).flatten(1).index_select(1, pairs[0] * vectors.size(1) + pairs[1]);
  return at::cat({dots, vectors.select(1, -1)}, 1);
}

TEST_P(Operations, EmbeddingsMatchAtenAtEveryWidth) {
  for (int64_t width = 1; width < 35; ++width) {
    for (const bool is_ragged : {false, true}) {
      const Example example(width, is_ragged);
      const Embedding embedding(0, width);
      const at::Tensor vectors = example.input.vectors()[0];
      const at::Tensor extra = leaf(9, 2);
      expect_same_function(embedding.concat(example.input, extra),
                           at::cat({example.fields(0).flatten(1), extra}, 1), {vectors, extra});
      expect_same_function(embedding.sum(example.input), example.fields(0).sum(1), {vectors});
      expect_same_function(embedding.pair_sum(example.input), example.pair_sum(), {vectors});
      const at::Tensor squares =
          at::zeros({27, width}).index_add(0, example.bag_of, example.entries(0).square());
      expect_same_function(
          embedding.pair_products(example.input),
          0.5 * (example.fields(0).sum(1).square() - squares.view({9, 3, -1}).sum(1)), {vectors});
    }
  }
}

TEST_P(Operations, ItemsMatchAtenAtEveryWidth) {
  for (int64_t width = 1; width < 35; ++width) {
    // The first field has one entry, and the second has three.
    const Example example(width, /*is_ragged=*/false);
    const Embedding embedding(0, width);
    const at::Tensor vectors = example.input.vectors()[0];
    const at::Tensor entries = example.entries(0).view({9, 5, width});
    const at::Tensor items = entries.narrow(1, 1, 3);
    const at::Tensor candidates = entries.narrow(1, 0, 1).expand_as(items);
    expect_same_function(embedding.pair_items(example.input, 1, 0),
                         at::cat({items, candidates, items * candidates}, 2).flatten(0, 1),
                         {vectors});
    const at::Tensor weights = leaf(27, 1);
    expect_same_function(embedding.weigh_items(example.input, 1, weights),
                         (items * weights.reshape({9, 3, 1})).sum(1), {vectors, weights});
  }
}

TEST_P(Operations, DenseMatchesAten) {
  for (int64_t outputs = 1; outputs < 35; ++outputs) {
    const at::Tensor x = leaf(21, 36 - outputs);
    const at::Tensor weight = leaf(36 - outputs, outputs);
    const at::Tensor bias = at::randn({outputs}).requires_grad_();
    expect_same_function(dense(x, weight, bias, Activation::kNone), x.mm(weight) + bias,
                         {x, weight, bias});
    expect_same_function(dense(x, weight, bias, Activation::kRelu), (x.mm(weight) + bias).relu(),
                         {x, weight, bias});
  }
}

TEST_P(Operations, PairwiseDotsMatchAten) {
  for (const int64_t count : {1, 2, 5, 16, 17, 27, 34}) {
    for (const int64_t width : {1, 3, 16, 17}) {
      const at::Tensor x = leaf(4, count * width);
      expect_same_function(pairwise_dots(x, width), plain_dots(x.reshape({4, count, width})), {x});
    }
  }
}

TEST_P(Operations, DropoutIsAMaskThatDependsOnItsSeedAlone) {
  const at::Tensor mask = seeded_dropout(at::ones({300, 37}), 0.2, 5);
  EXPECT_NEAR(mask.eq(0).to(at::kFloat).mean().item<float>(), 0.2, 0.015);
  EXPECT_FLOAT_EQ(mask.max().item<float>(), 1.25);
  EXPECT_FALSE(at::equal(mask, seeded_dropout(at::ones({300, 37}), 0.2, 6)));
  const at::Tensor x = leaf(300, 37);
  expect_same_function(seeded_dropout(x, 0.2, 5), x * mask, {x});
}

TEST_P(Operations, ChangingAKeptTensorInPlaceIsAnError) {
  const at::Tensor x = leaf(2, 2);
  const at::Tensor y = dense(x, at::ones({2, 2}), at::ones({2}), Activation::kRelu).add_(1);
  EXPECT_THAT(error_of([&] { torch::autograd::grad({y.sum()}, {x}); }), HasSubstr("in place"));
}

TEST_P(Operations, MultiplyAddMatchesAten) {
  for (int64_t width = 1; width < 35; ++width) {
    const std::vector leaves{leaf(5, width), leaf(5, width), leaf(5, width), leaf(1, width)};
    expect_same_function(multiply_add(leaves[0], leaves[1], leaves[2]),
                         leaves[0] * leaves[1] + leaves[2], {leaves[0], leaves[1], leaves[2]});
    expect_same_function(multiply_add(leaves[0], leaves[3]), leaves[0] * leaves[3],
                         {leaves[0], leaves[3]});
  }
}

TEST_P(Operations, AttentionMatchesAten) {
  for (const auto [count, width, size] :
       {std::array<int64_t, 3>{2, 1, 1}, {5, 16, 17}, {9, 19, 3}}) {
    const std::vector leaves{leaf(4, count * width), leaf(width, size),
                             at::randn({size}).requires_grad_(),
                             at::randn({size}).mul(0.1).requires_grad_()};
    expect_same_function(attend_to_pairs(leaves[0], leaves[1], leaves[2], leaves[3]),
                         plain::attend_to_pairs(leaves[0], leaves[1], leaves[2], leaves[3]),
                         leaves);
  }
}

TEST_P(Operations, FieldConvolutionMatchesAten) {
  for (const auto [fields, channels, taps, keep, width] : {std::array<int64_t, 5>{1, 1, 5, 1, 1},
                                                           {7, 1, 6, 3, 17},
                                                           {4, 3, 2, 4, 5},
                                                           {3, 2, 9, 2, 16}}) {
    const std::vector leaves{leaf(3, fields * channels * width),
                             awkward(2, taps * channels).mul(0.2).requires_grad_(),
                             at::randn({2}).requires_grad_()};
    expect_same_function(
        convolve_fields(leaves[0], fields, channels, leaves[1], leaves[2], keep),
        plain::convolve_fields(leaves[0], fields, channels, leaves[1], leaves[2], keep), leaves);
  }
}

TEST_P(Operations, ImageConvolutionMatchesAten) {
  for (const auto [height, width, channels, count] :
       {std::array<int64_t, 4>{1, 1, 1, 1}, {6, 4, 1, 17}, {5, 7, 3, 4}, {4, 3, 16, 33}}) {
    const std::vector leaves{leaf(3, height * width * channels), leaf(count, 9 * channels),
                             at::randn({count}).requires_grad_()};
    const ImageShape shape{height, width, channels};
    expect_same_function(convolve_images(leaves[0], shape, leaves[1], leaves[2]),
                         plain::convolve_images(leaves[0], shape, leaves[1], leaves[2]), leaves);
  }
}

}  // namespace
}  // namespace fitmill
