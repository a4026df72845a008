#pragma once

#include <bit>

#include "fitmill/metrics/outcomes.h"

namespace fitmill {

/// The summed weights of some negative and positive rows.
struct Tally {
  double negatives = 0;
  double positives = 0;

  [[nodiscard]] double total() const { return negatives + positives; }
  Tally operator+(Tally other) const {
    return {negatives + other.negatives, positives + other.positives};
  }
};

/// Binary outcomes in order of falling score.
class Ranking {
 public:
  explicit Ranking(const Outcomes& outcomes);

  /// Calls `visit(score, tied, above)` for each distinct score, from the highest. `tied` are the
  /// rows that have it, and `above` those before them.
  template <class Visit>
  void for_each_score(const Visit& visit) const {
    Tally above;
    for (auto row = rows_.begin(); row != rows_.end();) {
      const uint32_t score = *row >> 32;
      Tally tied;
      for (; row != rows_.end() && *row >> 32 == score; ++row) {
        const auto weight = std::bit_cast<float>(static_cast<uint32_t>(*row) >> 1);
        ((*row & 1) != 0 ? tied.positives : tied.negatives) += weight;
      }
      if (tied.total() > 0) visit(std::bit_cast<float>(score), tied, above);
      above = above + tied;
    }
  }

  [[nodiscard]] Tally all() const { return all_; }

  /// Ties count half. NaN if the rows are all of one class.
  [[nodiscard]] double auc() const;

 private:
  /// The bits of a row's score, weight and label.
  std::vector<uint64_t> rows_;
  Tally all_;
};

}  // namespace fitmill
