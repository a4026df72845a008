#pragma once

#include <optional>
#include <string>

#include "fitmill/metrics/outcomes.h"

namespace fitmill {

struct Series {
  /// Empty for a chart's only one.
  std::string name;
  std::vector<Point> points;
};

/// A line chart. Its texts are written as they are, and its colours are the page's `--s0`, `--s1`,
/// `--dim` and `--faint`.
struct Chart {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series;
  /// Gives both axes one range, and draws y = x.
  bool has_diagonal = false;
  bool is_unit_square = false;
  /// Where to draw an upright line.
  std::optional<double> marked_x;
  std::string mark_label;
};

/// An HTML figure, or nothing if the chart has no points.
std::string render(const Chart& chart);

/// Text that stays text, in an element or in a quoted attribute.
std::string escape_html(std::string_view text);

}  // namespace fitmill
