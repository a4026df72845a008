#include "fitmill/models/heads.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "fitmill/base/settings.h"
#include "fitmill/kernels/elementwise.h"

namespace fitmill {
namespace {

// One head's part of a batch, as contiguous arrays.
struct Part {
  Buffer<float> values;
  Buffer<float> labels;
  Buffer<float> weights;

  void take_logits(const Head& head, kernels::In logits) {
    values.resize(logits.count * logits.width);
    for (size_t row = 0; row < logits.count; ++row) {
      for (size_t i = 0; i < logits.width; ++i)
        values[row * logits.width + i] = logits[row][i] * head.scale + head.offsets[i];
    }
  }

  void take_targets(const Batch& batch, size_t head, size_t heads, float factor) {
    labels.resize(batch.rows);
    weights.resize(batch.rows);
    for (size_t row = 0; row < batch.rows; ++row) {
      labels[row] = batch.labels[row * heads + head];
      weights[row] = batch.weights.empty() ? factor : factor * batch.weights[row];
    }
  }

  void give_values(kernels::Out out) const {
    for (size_t row = 0; row < out.count; ++row) {
      for (size_t i = 0; i < out.width; ++i) out[row][i] = values[row * out.width + i];
    }
  }
};

Head fit_head(const Labels& labels, const Part& sample) {
  const size_t rows = sample.labels.size();
  const double total =
      std::max(1e-30, std::accumulate(sample.weights.begin(), sample.weights.end(), 0.0));
  const auto mean_of = [&](const auto& figure) {
    double sum = 0;
    for (size_t row = 0; row < rows; ++row)
      sum += sample.weights[row] * figure(double{sample.labels[row]});
    return sum / total;
  };
  if (labels.task == Task::kRegression) {
    const double mean = mean_of(std::identity());
    const auto deviation =
        static_cast<float>(std::sqrt(mean_of([&](double y) { return (y - mean) * (y - mean); })));
    return {labels.task, {static_cast<float>(mean)}, deviation > 0 ? deviation : 1};
  }
  // Half a row of each class is added, so that none is impossible.
  std::vector<double> counts(labels.classes.size(), 0.5);
  for (size_t row = 0; row < rows; ++row)
    counts[static_cast<size_t>(sample.labels[row])] += sample.weights[row] * (rows / total);
  Head head{labels.task, {}};
  for (const double count : std::span(counts).last(labels.width()))
    head.offsets.push_back(std::log(count / counts[0]));
  return head;
}

// These two turn `part.values` into gradients.
double cross_entropy(Part& part, size_t classes) {
  double loss = 0;
  for (size_t row = 0; row < part.labels.size(); ++row) {
    const std::span<float> values = std::span(part.values).subspan(row * classes, classes);
    float& truth = values[static_cast<size_t>(part.labels[row])];
    kernels::softmax(values);
    loss -= part.weights[row] * std::log(truth);
    truth -= 1;
    for (float& value : values) value *= part.weights[row];
  }
  return loss;
}

double squared_error(Part& part, float unit) {
  double loss = 0;
  for (size_t row = 0; row < part.labels.size(); ++row) {
    const float error = (part.values[row] - part.labels[row]) / unit;
    loss += part.weights[row] * error * error;
    part.values[row] = 2 * part.weights[row] * error;
  }
  return loss;
}

}  // namespace

Error not_finite(std::string_view what) {
  return Error("{} is NaN or infinite", what)
      .with_hint(
          "train with a lower optimizer.learning_rate, or with numbers scaled by features.scaling")
      .as_failure();
}

double Head::loss_from(const Metrics& metrics) const {
  return weight *
         (task == Task::kRegression ? std::pow(metrics["rmse"] / scale, 2) : metrics["log_loss"]);
}

Heads::Heads(std::span<const Labels> labels, const Batch& sample,
             const std::vector<double>& weights) {
  check_one_or_each("model.head_weights", weights.size(), labels.size(), "labels");
  Part part;
  for (size_t head = 0; head < labels.size(); ++head) {
    part.take_targets(sample, head, labels.size(), 1);
    heads_.push_back(fit_head(labels[head], part));
    heads_.back().weight = one_or_each(weights, head, 1.0);
  }
}

Heads::Heads(std::span<const Labels> labels, const nlohmann::json& json) {
  if (labels.empty() || json.size() != labels.size())
    throw Error("its heads do not fit its labels");
  for (size_t i = 0; i < labels.size(); ++i) {
    heads_.push_back(
        {labels[i].task, json.at(i).at("offsets"), json[i].at("scale"), json[i].at("weight")});
    if (heads_[i].offsets.size() != labels[i].width())
      throw Error("a head does not fit its classes");
  }
}

nlohmann::json Heads::to_json() const {
  auto json = nlohmann::json::array();
  for (const Head& head : heads_)
    json.push_back({{"offsets", head.offsets}, {"scale", head.scale}, {"weight", head.weight}});
  return json;
}

size_t Heads::width() const {
  size_t width = 0;
  for (const Head& head : heads_) width += head.offsets.size();
  return width;
}

Heads Heads::for_negative_rate(double rate) const {
  Heads shifted = *this;
  shifted.heads_[0].offsets[0] -= std::log(rate);
  return shifted;
}

double Heads::loss(kernels::In logits, const Batch& batch, float scale,
                   kernels::Out gradients) const {
  thread_local Part part;
  double loss = 0;
  for (size_t number = 0, first = 0; number < heads_.size(); ++number) {
    const Head& head = heads_[number];
    const size_t width = head.offsets.size();
    part.take_logits(head, logits.columns(first, width));
    part.take_targets(batch, number, heads_.size(), scale * head.weight);
    if (!kernels::all_finite(part.values)) return NAN;
    if (head.task == Task::kBinary) {
      loss += kernels::logistic_loss(part.values, part.labels.data(), part.weights.data(),
                                     part.values.data());
    } else {
      loss += head.task == Task::kMulticlass ? cross_entropy(part, width)
                                             : squared_error(part, head.scale);
    }
    part.give_values(gradients.columns(first, width));
    first += width;
  }
  return loss;
}

void Heads::predict(kernels::In logits, kernels::Out predictions) const {
  thread_local Part part;
  for (size_t first = 0; const Head& head : heads_) {
    const size_t width = head.offsets.size();
    part.take_logits(head, logits.columns(first, width));
    if (!kernels::all_finite(part.values)) throw not_finite("a prediction");
    if (head.task == Task::kBinary) kernels::sigmoid(part.values);
    for (size_t row = 0; head.task == Task::kMulticlass && row < logits.count; ++row)
      kernels::softmax(std::span(part.values).subspan(row * width, width));
    part.give_values(predictions.columns(first, width));
    first += width;
  }
}

std::vector<Outcomes> Heads::no_outcomes() const {
  std::vector<Outcomes> outcomes(heads_.size());
  for (size_t head = 0; head < heads_.size(); ++head) outcomes[head].task = heads_[head].task;
  return outcomes;
}

void Heads::add_outcomes(std::span<const float> predictions, const Batch& batch,
                         std::span<Outcomes> outcomes) const {
  for (size_t row = 0; row < batch.rows; ++row) {
    for (size_t head = 0; head < heads_.size(); ++head) {
      const std::span<const float> own = predictions.first(heads_[head].offsets.size());
      predictions = predictions.subspan(own.size());
      const float label = batch.labels[row * heads_.size() + head];
      const bool has_classes = heads_[head].task == Task::kMulticlass;
      Outcomes& out = outcomes[head];
      out.labels.push_back(label);
      out.scores.push_back(own[has_classes ? static_cast<size_t>(label) : 0]);
      if (has_classes) out.guesses.push_back(std::ranges::max_element(own) - own.begin());
      if (!batch.weights.empty()) out.weights.push_back(batch.weights[row]);
    }
  }
}

}  // namespace fitmill
