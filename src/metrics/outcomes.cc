#include "fitmill/metrics/outcomes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "metrics/ranking.h"

namespace fitmill {
namespace {

template <class Visit>
void for_each_array(const Visit& visit) {
  visit(&Outcomes::scores);
  visit(&Outcomes::labels);
  visit(&Outcomes::guesses);
  visit(&Outcomes::weights);
  visit(&Outcomes::groups);
}

double ratio(double part, double whole) { return whole > 0 ? part / whole : NAN; }

// One class's term in the entropy of the labels.
double surprise(double share) { return share > 0 ? -share * std::log(share) : 0; }

// The mean AUC of the groups that have both classes, each counting by the weight of its rows.
double grouped_auc(const Outcomes& outcomes) {
  std::vector<size_t> rows(outcomes.scores.size());
  std::ranges::iota(rows, 0);
  std::ranges::stable_sort(rows, {}, [&](size_t row) { return outcomes.groups[row]; });
  double sum = 0;
  double total = 0;
  for (auto run = rows.begin(); run != rows.end();) {
    auto end = run;
    double weight = 0;
    for (; end != rows.end() && outcomes.groups[*end] == outcomes.groups[*run]; ++end)
      weight += outcomes.weight(*end);
    const double auc = end - run > 1 ? Ranking(outcomes.select({run, end})).auc() : NAN;
    if (!std::isnan(auc)) {
      sum += weight * auc;
      total += weight;
    }
    run = end;
  }
  return ratio(sum, total);
}

Metrics measure_binary(const Outcomes& outcomes) {
  double loss = 0;
  double probability = 0;
  double precisions = 0;
  Tally chosen;
  const Ranking ranking(outcomes);
  const Tally all = ranking.all();
  ranking.for_each_score([&](double score, Tally tied, Tally above) {
    if (tied.negatives > 0) loss -= tied.negatives * std::log1p(-score);
    if (tied.positives > 0) loss -= tied.positives * std::log(score);
    probability += tied.total() * score;
    const Tally so_far = above + tied;
    precisions += tied.positives * so_far.positives / so_far.total();
    if (score > 0.5) chosen = so_far;
  });
  const double log_loss = ratio(loss, all.total());
  const double entropy =
      surprise(all.negatives / all.total()) + surprise(all.positives / all.total());
  Metrics metrics{
      outcomes.scores.size(),
      {{"auc", ranking.auc()},
       {"log_loss", log_loss},
       {"accuracy", ratio(chosen.positives + all.negatives - chosen.negatives, all.total())},
       {"calibration", ratio(probability, all.positives)},
       {"normalized_entropy", ratio(log_loss, entropy)},
       {"pr_auc", ratio(precisions, all.positives)},
       {"precision", ratio(chosen.positives, chosen.total())},
       {"recall", ratio(chosen.positives, all.positives)},
       {"f1", ratio(2 * chosen.positives, chosen.total() + all.positives)},
       {"positives", std::ranges::count(outcomes.labels, 1)}}};
  if (!outcomes.groups.empty()) metrics.values.emplace_back("grouped_auc", grouped_auc(outcomes));
  return metrics;
}

Metrics measure_multiclass(const Outcomes& outcomes) {
  struct Class {
    double actual = 0;
    double guessed = 0;
    double right = 0;
  };
  std::vector<Class> classes;
  double loss = 0;
  double total = 0;
  for (size_t row = 0; row < outcomes.scores.size(); ++row) {
    const auto label = static_cast<size_t>(outcomes.labels[row]);
    const auto guess = static_cast<size_t>(outcomes.guesses[row]);
    const double weight = outcomes.weight(row);
    classes.resize(std::max({classes.size(), label + 1, guess + 1}));
    classes[label].actual += weight;
    classes[guess].guessed += weight;
    classes[label].right += label == guess ? weight : 0;
    loss -= weight * std::log(double{outcomes.scores[row]});
    total += weight;
  }
  std::erase_if(classes, [](const Class& one) { return one.actual + one.guessed == 0; });
  const auto sum = [&](const auto& term) {
    return std::transform_reduce(classes.begin(), classes.end(), 0.0, std::plus(), term);
  };
  // A class that is never guessed, or never true, counts as 0.
  const auto mean_share = [&](const auto& whole) {
    return ratio(sum([&](Class one) { return one.right > 0 ? one.right / whole(one) : 0; }),
                 classes.size());
  };
  const double entropy = sum([&](Class one) { return surprise(one.actual / total); });
  return {outcomes.scores.size(),
          {{"log_loss", ratio(loss, total)},
           {"accuracy", ratio(sum([](Class one) { return one.right; }), total)},
           {"normalized_entropy", ratio(ratio(loss, total), entropy)},
           {"precision", mean_share([](Class one) { return one.guessed; })},
           {"recall", mean_share([](Class one) { return one.actual; })},
           {"f1", mean_share([](Class one) { return (one.actual + one.guessed) / 2; })}}};
}

Metrics measure_regression(const Outcomes& outcomes) {
  double squares = 0;
  double distance = 0;
  double total = 0;
  for (size_t row = 0; row < outcomes.scores.size(); ++row) {
    const double error = double{outcomes.scores[row]} - outcomes.labels[row];
    squares += outcomes.weight(row) * error * error;
    distance += outcomes.weight(row) * std::abs(error);
    total += outcomes.weight(row);
  }
  return {outcomes.scores.size(),
          {{"rmse", std::sqrt(ratio(squares, total))}, {"mae", ratio(distance, total)}}};
}

}  // namespace

void append(std::span<Outcomes> heads, std::span<const Outcomes> more) {
  for (size_t head = 0; head < heads.size(); ++head) {
    for_each_array([&](auto array) {
      auto& own = heads[head].*array;
      own.insert(own.end(), (more[head].*array).begin(), (more[head].*array).end());
    });
  }
}

Outcomes Outcomes::select(std::span<const size_t> rows) const {
  Outcomes some{task};
  for_each_array([&](auto array) {
    if ((this->*array).empty()) return;
    (some.*array).reserve(rows.size());
    for (const size_t row : rows) (some.*array).push_back((this->*array)[row]);
  });
  return some;
}

Metrics measure(const Outcomes& outcomes) {
  if (outcomes.task == Task::kBinary) return measure_binary(outcomes);
  return outcomes.task == Task::kMulticlass ? measure_multiclass(outcomes)
                                            : measure_regression(outcomes);
}

}  // namespace fitmill
