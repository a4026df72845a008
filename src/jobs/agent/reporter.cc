#include "jobs/agent/reporter.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "jobs/engine_job.h"

namespace fitmill::jobs {
namespace {

constexpr size_t kLongestLine = size_t{64} << 10;
constexpr size_t kTailBytes = size_t{4} << 10;
constexpr size_t kTailLines = 20;

}  // namespace

Reporter::Reporter(const Plan& plan)
    : folder_(plan),
      masker_(plan),
      metrics_(plan.spec.runs_engine() && plan.spec.metrics.empty() ? engine_metrics()
                                                                    : plan.spec.metrics),
      writes_status_(plan.leads()) {
  status_.agent = plan.station ? 0 : getpid();
  log::redirect([this](std::string_view message) {
    std::string line = fmt::format("{}fitmill: {}\n", is_at_line_start_ ? "" : "\n", message);
    masker_.mask(line);
    append(line);
  });
}

Reporter::~Reporter() { log::redirect({}); }

void Reporter::enter(State state, std::string phase) {
  status_.state = state;
  status_.phase = std::move(phase);
  publish();
}

void Reporter::add_output(std::string& output, const std::string& label) {
  has_news_ |= metrics_.scan(output, status_.metrics);
  masker_.mask(output);
  std::string_view text = output;
  if (label.empty()) return append(text);
  std::string labelled;
  while (!text.empty()) {
    const size_t size = std::ranges::find_first_of(text, kLineEnds) - text.begin();
    if (size > 0) labelled.append(label).append(text.substr(0, size)) += '\n';
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  append(labelled);
}

void Reporter::tick() {
  if (has_news_ && since_published_.seconds() >= 1) publish();
}

void Reporter::finish(State state) {
  status_.state = state;
  status_.phase.clear();
  status_.agent = 0;
  status_.ended = time_now();
  masker_.mask(status_.reason);
  folder_.write_status(status_);
}

// Losing the log, or news of progress, is no reason to lose the training.
void Reporter::append(std::string_view text) {
  if (!text.empty() && write_all(STDOUT_FILENO, text)) is_at_line_start_ = text.ends_with('\n');
}

void Reporter::publish() {
  since_published_ = {};
  try {
    if (writes_status_) folder_.write_status(status_);
    has_news_ = false;
  } catch (const Error&) {
    has_news_ = true;
  }
}

void LineStream::take(std::string_view bytes) {
  if (is_muted_) return;
  pending_ += bytes;
  if (const size_t last = bytes.find_last_of(kLineEnds); last != std::string_view::npos)
    pass_on(pending_.size() - bytes.size() + last + 1);
  const size_t held_back = reporter_.masker().longest();
  if (pending_.size() < kLongestLine + held_back) return;
  // The end may be the start of a secret.
  reporter_.masker().mask(pending_);
  pass_on(pending_.size() - std::min(pending_.size(), held_back));
}

void LineStream::pass_on(size_t size) {
  std::string text = pending_.substr(0, size);
  pending_.erase(0, size);
  reporter_.add_output(text, label_);
  recent_.append(text, text.size() - std::min(text.size(), kTailBytes));
  recent_.erase(0, recent_.size() - std::min(recent_.size(), kTailBytes));
}

std::string LineStream::tail() const {
  std::vector<std::string> lines;
  for (std::string_view rest = recent_; !rest.empty() && lines.size() < kTailLines;) {
    const size_t start = rest.find_last_of(kLineEnds) + 1;
    if (!trim(rest.substr(start)).empty())
      lines.insert(lines.begin(), printable(rest.substr(start)));
    rest = rest.substr(0, std::max<size_t>(start, 1) - 1);
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace fitmill::jobs
