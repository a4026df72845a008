#pragma once

#include <string>
#include <string_view>

#include "fitmill/base/progress.h"
#include "jobs/job_folder.h"
#include "jobs/metric_finder.h"
#include "jobs/secrets.h"

namespace fitmill::jobs {

/// Writes a job's log and status. While it lives, Fitmill's own messages go to that log too.
/// Neither a secret nor a full disk gets past it.
class Reporter {
 public:
  explicit Reporter(const Plan& plan);
  ~Reporter();
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;

  [[nodiscard]] const Masker& masker() const { return masker_; }
  JobStatus& status() { return status_; }

  void enter(State state, std::string phase);

  /// Takes a process's output, and masks it. With a `label`, each line gets that before it.
  void add_output(std::string& output, const std::string& label);

  /// Publishes new metrics, at most once a second.
  void tick();

  /// Throws if the status cannot be written.
  void finish(State state);

 private:
  void append(std::string_view text);
  void publish();

  JobFolder folder_;
  Masker masker_;
  MetricFinder metrics_;
  JobStatus status_;
  Stopwatch since_published_;
  /// On a cluster, only the first host does.
  bool writes_status_;
  bool has_news_ = false;
  bool is_at_line_start_ = true;
};

/// Cuts one process's output into whole lines for a Reporter, in bounded memory.
class LineStream {
 public:
  LineStream(Reporter& reporter, std::string label)
      : reporter_(reporter), label_(std::move(label)) {}

  void take(std::string_view bytes);
  void flush() { pass_on(pending_.size()); }

  /// Drops all further output.
  void mute() { is_muted_ = true; }

  /// The last few lines.
  [[nodiscard]] std::string tail() const;

 private:
  void pass_on(size_t size);

  Reporter& reporter_;
  std::string label_;
  std::string pending_;
  std::string recent_;
  bool is_muted_ = false;
};

}  // namespace fitmill::jobs
