#pragma once

#include "device/kernels/portable.h"

// Each row of `x` is `count` vectors of `width`. A cell takes four vectors at a time, so that each
// load serves four products.
namespace fitmill::device {

/// The place of the pair (i, j), where j < i, in the order (1,0), (2,0), (2,1), (3,0) and so on.
constexpr int place_of_pair(int i, int j) { return i * (i - 1) / 2 + j; }

/// Writes the dot product of each pair, and then the last vector itself.
struct PairwiseDots {
  Matrix x;
  int count;
  int width;
  Matrix out;

  [[nodiscard]] constexpr int tiles() const { return place_of_pair(quads_in(count) + 1, 0); }
  [[nodiscard]] Grid grid() const { return {x.rows, tiles() + quads_in(width)}; }

  FITMILL_PORTABLE void operator()(int64_t row, int cell) const {
    if (cell >= tiles()) {
      const Columns columns = nth_quad(cell - tiles(), width);
      return out.store(row, columns.shifted(place_of_pair(count, 0)),
                       x.load(row, columns.shifted((count - 1) * width)));
    }
    int top = 0;
    int left = 4 * cell;
    while (left > top) left -= top += 4;

    std::array<Quad, 4> dots{};
    for (int quad = 0; quad < quads_in(width); ++quad) {
      const auto part_of = [&](int vector) {
        return x.load(row, nth_quad(quad, width).shifted(std::min(vector, count - 1) * width));
      };
      const std::array others{part_of(left), part_of(left + 1), part_of(left + 2),
                              part_of(left + 3)};
      for (int i = 0; i < 4; ++i) {
        const Quad own = part_of(top + i);
        for (int j = 0; j < 4; ++j) dots[i][j] += (own * others[j]).sum();
      }
    }
    for (int i = 0; i < 4; ++i) {
      if (top + i < count)
        out.store(row, {place_of_pair(top + i, left), std::min(4, top + i - left)}, dots[i]);
    }
  }
};

struct PairwiseDotsBackward {
  Matrix x;
  int count;
  int width;
  Matrix gradients;
  Matrix out;

  [[nodiscard]] Grid grid() const { return {x.rows, quads_in(count) * quads_in(width)}; }
  FITMILL_PORTABLE void operator()(int64_t row, int cell) const {
    const int top = cell / quads_in(width) * 4;
    const Columns columns = nth_quad(cell % quads_in(width), width);
    std::array<Quad, 4> sums{};
    for (int other = 0; other < count; ++other) {
      const Quad partner = x.load(row, columns.shifted(other * width));
      for (int i = 0; i < 4; ++i) {
        const int own = top + i;
        if (own == other || own >= count) continue;
        const int place = place_of_pair(std::max(own, other), std::min(own, other));
        sums[i] = sums[i] + partner * gradients.load(row, place);
      }
    }
    for (int i = 0; i < 4; ++i) {
      if (top + i == count - 1)
        sums[i] = sums[i] + gradients.load(row, columns.shifted(place_of_pair(count, 0)));
      if (top + i < count) out.store(row, columns.shifted((top + i) * width), sums[i]);
    }
  }
};

}  // namespace fitmill::device
