#include "estimator/prediction_table.h"

#include <fmt/compile.h>

#include <algorithm>
#include <numeric>

namespace fitmill {

std::vector<OutputColumn> prediction_columns(const Predictor& model) {
  const std::vector<Labels>& labels = model.encoder().encoding().targets.labels;
  const std::vector<std::string> outputs = model.outputs();
  std::vector<OutputColumn> columns;
  auto output = outputs.begin();
  for (size_t head = 0; head < labels.size(); ++head) {
    if (labels[head].task == Task::kMulticlass)
      columns.push_back({output_prefix(labels, head) + "prediction"});
    for (size_t i = 0; i < labels[head].width(); ++i)
      columns.push_back({*output++, CellType::kFloat});
  }
  return columns;
}

TextTable prediction_cells(std::span<const Labels> heads, const TextTable& kept,
                           std::span<const float> predictions) {
  const size_t outputs = std::transform_reduce(heads.begin(), heads.end(), size_t{0}, std::plus(),
                                               std::mem_fn(&Labels::width));
  const size_t count = predictions.size() / outputs;  // NOLINT(*DivideZero): there is a head.
  const size_t width = kept.cell_count() / count;
  TextTable cells;
  std::array<char, 32> digits{};
  for (size_t row = 0; row < count; ++row) {
    for (size_t column = 0; column < width; ++column) cells.add(kept.column(column, width)[row]);
    for (const Labels& labels : heads) {
      const std::span<const float> own = predictions.first(labels.width());
      predictions = predictions.subspan(own.size());
      if (labels.task == Task::kMulticlass)
        cells.add(labels.classes[std::ranges::max_element(own) - own.begin()]);
      // Nine digits give the same metrics whether they are read as floats or as doubles.
      for (const float value : own)
        cells.add({digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{:.9g}"), value)});
    }
  }
  return cells;
}

}  // namespace fitmill
