#include "metrics/ranking.h"

#include <hwy/contrib/sort/vqsort.h>

namespace fitmill {

Ranking::Ranking(const Outcomes& outcomes) : rows_(outcomes.scores.size()) {
  for (size_t row = 0; row < rows_.size(); ++row) {
    const auto weight = std::bit_cast<uint32_t>(static_cast<float>(outcomes.weight(row)));
    rows_[row] = uint64_t{std::bit_cast<uint32_t>(outcomes.scores[row])} << 32 | weight << 1 |
                 uint32_t{outcomes.labels[row] != 0};
  }
  hwy::VQSort(rows_.data(), rows_.size(), hwy::SortDescending());
  for_each_score([&](double /*score*/, Tally tied, Tally above) { all_ = above + tied; });
}

double Ranking::auc() const {
  double wins = 0;
  for_each_score([&](double /*score*/, Tally tied, Tally above) {
    wins += tied.negatives * (above.positives + tied.positives / 2);
  });
  return wins / (all_.negatives * all_.positives);
}

}  // namespace fitmill
