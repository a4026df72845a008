#pragma once

#include <map>
#include <string>
#include <vector>

#include "fitmill/jobs/spec.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace fitmill::cli {

/// The name and the path in `[NAME=]PATH`.
std::pair<std::string, std::string> named_input(const std::string& text, const char* default_name);

/// The flags that describe a job, for `job submit`, `step` and `train`.
class JobFlags {
 public:
  /// Those that suit any job. Their help is put under `group`.
  void add_common(CLI::App& app, const std::string& group);

  /// Those that only `job submit` has.
  void add_for_scripts(CLI::App& app);

  [[nodiscard]] bool is_any_given() const;

  /// The value of --distribution, if no other flag is given, or else empty.
  [[nodiscard]] std::string lone_distribution() const;

  [[nodiscard]] bool waits() const { return !no_wait_; }
  [[nodiscard]] bool is_dry_run() const { return dry_run_; }

  /// Overrides `spec` with the flags.
  void apply(jobs::JobSpec& spec) const;

  /// Applies the flags to `spec`, submits it, and follows it. Throws unless it completes.
  void submit(jobs::JobSpec spec, bool json) const;

 private:
  void add(CLI::App& app, const std::string& group, const char* flag, const char* type,
           const char* key, const char* help = nullptr);

  /// By the key of a spec file.
  std::map<std::string, std::vector<std::string>> values_;
  bool no_wait_ = false;
  bool dry_run_ = false;
};

}  // namespace fitmill::cli
