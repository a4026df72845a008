#include "estimator/svg_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fitmill {
namespace {

constexpr double kLeft = 56;
constexpr double kRight = 340;
constexpr double kTop = 10;
constexpr double kBottom = 250;
constexpr size_t kMostDots = 40;

// A range that starts and ends on a round tick.
class Axis {
 public:
  Axis(double low, double high, double from, double to) : from_(from), to_(to) {
    const double span = high > low ? high - low : std::max(std::abs(low), 1.0) / 10;
    const double power = std::pow(10, std::floor(std::log10(span / 5)));
    for (const double factor : {1, 2, 5, 10}) {
      step_ = factor * power;
      if (span / step_ <= 5.5) break;
    }
    first_ = std::floor(low / step_);
    steps_ = std::max(1.0, std::ceil(high / step_) - first_);
  }

  [[nodiscard]] double place(double value) const {
    return from_ + (to_ - from_) * (value / step_ - first_) / steps_;
  }

  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; i <= steps_; ++i) values.push_back((first_ + i) * step_);
    return values;
  }

 private:
  double from_;
  double to_;
  double step_ = 1;
  double first_;
  double steps_;
};

std::string line(Point from, Point to, bool is_dashed = false) {
  return fmt::format(R"svg(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="var({})"{}/>)svg",
                     from[0], from[1], to[0], to[1], is_dashed ? "--dim" : "--faint",
                     is_dashed ? R"( stroke-dasharray="4 4")" : "");
}

std::string label(Point at, const char* anchor, const std::string& text, int degrees = 0) {
  return fmt::format(
      R"svg(<text transform="translate({:.1f} {:.1f}) rotate({})" text-anchor="{}">{}</text>)svg",
      at[0], at[1], degrees, anchor, text);
}

std::string draw(const Series& series, size_t colour, const Axis& x, const Axis& y) {
  std::string places;
  std::string dots;
  for (const Point& point : series.points) {
    places += fmt::format("{:.1f},{:.1f} ", x.place(point[0]), y.place(point[1]));
    if (series.points.size() > kMostDots) continue;
    dots += fmt::format(
        R"svg(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" fill="var(--s{})"><title>{:.6g}, {:.4g}</title></circle>)svg",
        x.place(point[0]), y.place(point[1]), colour, point[0], point[1]);
  }
  return fmt::format(
      R"svg(<polyline points="{}" fill="none" stroke="var(--s{})" stroke-width="1.8" stroke-linejoin="round"/>{})svg",
      places, colour, dots);
}

}  // namespace

std::string render(const Chart& chart) {
  Point low{INFINITY, INFINITY};
  Point high{-INFINITY, -INFINITY};
  const auto include = [&](Point point) {
    low = {std::min(low[0], point[0]), std::min(low[1], point[1])};
    high = {std::max(high[0], point[0]), std::max(high[1], point[1])};
  };
  for (const Series& series : chart.series) std::ranges::for_each(series.points, include);
  if (low[0] > high[0]) return "";
  if (chart.is_unit_square) std::ranges::for_each(std::array{Point{0, 0}, Point{1, 1}}, include);
  if (chart.has_diagonal)
    std::ranges::for_each(std::array{Point{low[1], low[0]}, Point{high[1], high[0]}}, include);
  if (chart.marked_x) include({*chart.marked_x, low[1]});

  const Axis x(low[0], high[0], kLeft, kRight);
  const Axis y(low[1], high[1], kBottom, kTop);
  std::string svg = label({(kLeft + kRight) / 2, kBottom + 36}, "middle", chart.x_label) +
                    label({10, (kTop + kBottom) / 2}, "middle", chart.y_label, -90);
  for (const double tick : x.ticks())
    svg += line({x.place(tick), kTop}, {x.place(tick), kBottom}) +
           label({x.place(tick), kBottom + 16}, "middle", fmt::format("{:g}", tick));
  for (const double tick : y.ticks())
    svg += line({kLeft, y.place(tick)}, {kRight, y.place(tick)}) +
           label({kLeft - 6, y.place(tick) + 4}, "end", fmt::format("{:g}", tick));
  if (chart.has_diagonal) svg += line({kLeft, kBottom}, {kRight, kTop}, true);
  std::string keys;
  for (size_t i = 0; i < chart.series.size(); ++i) {
    const Series& series = chart.series[i];
    svg += draw(series, i, x, y);
    if (!series.name.empty() && !series.points.empty())
      keys += fmt::format(R"svg(<span class="key" style="color: var(--s{})">{}</span>)svg", i,
                          series.name);
  }
  if (chart.marked_x) {
    svg += line({x.place(*chart.marked_x), kTop}, {x.place(*chart.marked_x), kBottom}, true);
    svg += label({x.place(*chart.marked_x) - 4, kTop + 11}, "end", chart.mark_label);
  }
  return fmt::format(
      R"(<figure><figcaption>{0}{1}</figcaption><svg viewBox="0 0 360 292" role="img" aria-label="{0}">{2}</svg></figure>)"
      "\n",
      chart.title, keys, svg);
}

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const bool is_special = std::string_view("&<>\"'").contains(c);
    html += is_special ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return html;
}

}  // namespace fitmill
