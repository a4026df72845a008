#include "estimator/csv_output.h"

#include <fmt/compile.h>

#include <algorithm>
#include <iterator>

namespace fitmill {

std::string CsvOutput::header(std::span<const std::string> kept_columns) {
  std::vector<std::string> names(kept_columns.begin(), kept_columns.end());
  auto output = outputs_.begin();
  for (size_t head = 0; head < labels_.size(); ++head) {
    if (labels_[head].task == Task::kMulticlass)
      names.push_back(output_prefix(labels_, head) + "prediction");
    for (size_t i = 0; i < labels_[head].width(); ++i) names.push_back(*output++);
  }
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i >= kept_columns.size() && std::ranges::count(kept_columns, names[i]) > 0)
      throw Error("--keep: the output has a column {} of its own", quote(names[i]));
    cells_.add(names[i], text);
  }
  text.back() = '\n';
  return text;
}

std::string CsvOutput::rows(const TextTable& kept, std::span<const float> predictions) {
  const size_t count = predictions.size() / outputs_.size();
  const size_t width = kept.cell_count() / count;
  std::string text;
  for (size_t row = 0; row < count; ++row) {
    for (size_t column = 0; column < width; ++column)
      cells_.add(kept.column(column, width)[row], text);
    for (const Labels& labels : labels_) {
      const std::span<const float> own = predictions.first(labels.width());
      predictions = predictions.subspan(own.size());
      if (labels.task == Task::kMulticlass)
        cells_.add(labels.classes[std::ranges::max_element(own) - own.begin()], text);
      // Nine digits give the same metrics whether they are read as floats or as doubles.
      for (const float value : own)
        fmt::format_to(std::back_inserter(text), FMT_COMPILE("{:.9g},"), value);
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace fitmill
