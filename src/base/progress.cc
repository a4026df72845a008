#include "fitmill/base/progress.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fitmill/base/log.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

constexpr double kSecondsPerBar = 0.1;
constexpr double kSecondsPerLine = 10;
constexpr size_t kBarWidth = 16;

}  // namespace

Progress::Progress(std::string title, uint64_t total_rows)
    : title_(std::move(title)),
      total_rows_(total_rows),
      on_terminal_(log::is_terminal()),
      next_report_(on_terminal_ ? 0 : kSecondsPerLine) {}

Progress::~Progress() {
  if (on_terminal_) log::set_status("");
}

void Progress::update(uint64_t rows_done, std::optional<double> loss) {
  const double seconds = clock_.seconds();
  if (seconds < next_report_ || rows_done == 0) return;
  next_report_ = seconds + (on_terminal_ ? kSecondsPerBar : kSecondsPerLine);

  const double share =
      total_rows_ == 0 ? 0 : std::min(1.0, static_cast<double>(rows_done) / total_rows_);
  std::string figures = fmt::format("{} rows/s{}", with_commas(rows_done / seconds),
                                    loss ? fmt::format("  loss {:.4f}", *loss) : "");
  if (share > 0) {
    const int64_t left = std::llround(seconds / share - seconds);
    figures =
        fmt::format("{:3.0f}%  {}  {}:{:02} left", 100 * share, figures, left / 60, left % 60);
  }
  if (on_terminal_) {
    const std::string bar(std::lround(share * kBarWidth), '=');
    log::set_status(fmt::format("{} [{:{}}] {}", title_, bar, kBarWidth, figures));
  } else {
    log::info("{} {}", title_, figures);
  }
}

}  // namespace fitmill
