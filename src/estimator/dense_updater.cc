#include "estimator/dense_updater.h"

#include <algorithm>
#include <array>

#include "fitmill/kernels/elementwise.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

constexpr size_t kBlockWeights = 4096;

}  // namespace

DenseUpdater::DenseUpdater(const std::vector<at::Tensor>& parameters,
                           kernels::Optimizer optimizer) {
  for (size_t parameter = 0; parameter < parameters.size(); ++parameter) {
    const std::span<float> weights = floats_of(parameters[parameter]);
    const size_t size = weights.size() * kernels::state_count(optimizer);
    auto* const state = reinterpret_cast<float*>(arena_.allocate(size * sizeof(float)));
    state_.emplace_back(state, size);
    for (size_t offset = 0; offset < weights.size(); offset += kBlockWeights) {
      const auto run = weights.subspan(offset, std::min(kBlockWeights, weights.size() - offset));
      blocks_.push_back({{parameter, offset, run},
                         state + offset,
                         weights.size(),
                         parameters[parameter].dim() > 1});
    }
  }
}

std::vector<DenseUpdater::Piece> DenseUpdater::pieces_of(Range blocks) const {
  std::vector<Piece> pieces;
  for (const Piece& block : std::span(blocks_).subspan(blocks.begin, blocks.size())) {
    if (pieces.empty() || pieces.back().parameter != block.parameter) {
      pieces.push_back(block);
    } else {
      std::span<float>& weights = pieces.back().weights;
      weights = {weights.data(), weights.size() + block.weights.size()};
    }
  }
  return pieces;
}

std::vector<std::span<float>> DenseUpdater::values_of(Range blocks) const {
  std::vector<std::span<float>> runs;
  for (const Block& block : std::span(blocks_).subspan(blocks.begin, blocks.size())) {
    runs.push_back(block.weights);
    for (size_t at = 0; at < state_[block.parameter].size(); at += block.state_stride)
      runs.emplace_back(block.state + at, block.weights.size());
  }
  return runs;
}

void DenseUpdater::update(Range blocks, const Gradients& gradients, kernels::UpdateRule rule) {
  const float l2 = rule.l2;
  std::vector<const float*> terms;
  alignas(kCacheLine) std::array<float, kBlockWeights> sum;
  for (const Block& block : std::span(blocks_).subspan(blocks.begin, blocks.size())) {
    terms = gradients[block.parameter];
    for (const float*& term : terms) term += block.offset;
    if (terms.size() > 2) {
      kernels::sum_tree(terms, std::span(sum).first(block.weights.size()));
      terms = {sum.data()};
    }
    rule.l2 = block.decays ? l2 : 0;
    kernels::update_dense(rule, block.weights, block.state, block.state_stride, terms[0],
                          terms.size() > 1 ? terms[1] : nullptr);
  }
}

}  // namespace fitmill
