#pragma once

#include "device/kernels/portable.h"
#include "fitmill/base/random.h"

namespace fitmill::device {

/// A cell that adds to a sum over rows takes this many first, to spare atomic additions.
inline constexpr int kRowsPerCell = 16;

constexpr int64_t blocks_in(int64_t rows) { return (rows + kRowsPerCell - 1) / kRowsPerCell; }

/// The start of a dense layer's backward pass. If `outputs` is given, stops the gradients where
/// ReLU gave zero. Writes them to `passed`, if that is given, and adds their rows to `sums`.
struct PassGradients {
  Matrix gradients;
  Matrix outputs;
  Matrix passed;
  Matrix sums;

  [[nodiscard]] Grid grid() const { return {blocks_in(gradients.rows), gradients.quads()}; }
  FITMILL_PORTABLE void operator()(int64_t block, int quad) const {
    const Columns columns = gradients.quad(quad);
    const int64_t end = std::min(gradients.rows, (block + 1) * kRowsPerCell);
    Quad sum{};
    for (int64_t row = block * kRowsPerCell; row < end; ++row) {
      Quad gradient = gradients.load(row, columns);
      const Quad output = outputs.data == nullptr ? Quad::all(1) : outputs.load(row, columns);
      for (int i = 0; i < 4; ++i) gradient[i] = output[i] > 0 ? gradient[i] : 0;
      if (passed.data != nullptr) passed.store(row, columns, gradient);
      sum = sum + gradient;
    }
    sums.add(0, columns, sum);
  }
};

/// x weight + bias, where `weight` is one contiguous column. Libraries are slow at this shape.
struct Logit {
  Matrix x;
  /// As a row.
  Matrix weight;
  const float* bias;
  float* out;

  [[nodiscard]] Grid grid() const { return {x.rows, Grid::kTeam}; }
  FITMILL_PORTABLE void operator()(int64_t row, int member) const {
    Quad products{};
    for (int quad = member; quad < x.quads(); quad += kTeamSize)
      products = products + x.load(row, x.quad(quad)) * weight.load(0, x.quad(quad));
    const float sum = team_sum(products.sum());
    if (member == 0) out[row] = sum + *bias;
  }
};

struct LogitBackward {
  Matrix x;
  Matrix weight;
  Matrix gradients;
  /// Not given if it is not wanted.
  Matrix of_x;
  /// These are added to.
  Matrix of_weight;
  float* of_bias;

  /// The last column is the bias's.
  [[nodiscard]] Grid grid() const { return {blocks_in(x.rows), x.quads() + 1}; }
  FITMILL_PORTABLE void operator()(int64_t block, int quad) const {
    const int64_t end = std::min(x.rows, (block + 1) * kRowsPerCell);
    if (quad == x.quads()) {
      float sum = 0;
      for (int64_t row = block * kRowsPerCell; row < end; ++row) sum += gradients.load(row, 0);
      atomic_add(of_bias, sum);
      return;
    }
    const Columns columns = x.quad(quad);
    const Quad weights = weight.load(0, columns);
    Quad sum{};
    for (int64_t row = block * kRowsPerCell; row < end; ++row) {
      const float gradient = gradients.load(row, 0);
      sum = sum + x.load(row, columns) * gradient;
      if (of_x.data != nullptr) of_x.store(row, columns, weights * gradient);
    }
    of_weight.add(0, columns, sum);
  }
};

/// The seed that a Random gives at its draw `number`, counted from 1.
constexpr uint64_t nth_draw(uint64_t seed, uint64_t number) {
  return scramble(seed + number * kGoldenGamma);
}

struct Dropout {
  Matrix x;
  Matrix out;
  float rate;
  /// With `step_seed`, the number of a draw from that.
  uint64_t seed;
  const uint64_t* step_seed;

  [[nodiscard]] Grid grid() const { return {x.rows, x.quads()}; }
  FITMILL_PORTABLE void operator()(int64_t row, int quad) const {
    const uint64_t own_seed = step_seed == nullptr ? seed : nth_draw(*step_seed, seed);
    const Columns columns = x.quad(quad);
    Quad values = x.load(row, columns) * (1 / (1 - rate));
    for (int i = 0; i < 4; ++i) {
      if (uniform(own_seed, row * x.width + columns.first + i) < rate) values[i] = 0;
    }
    out.store(row, columns, values);
  }
};

}  // namespace fitmill::device
