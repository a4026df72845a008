#pragma once

#include <string>
#include <vector>

#include "fitmill/jobs/plan.h"

namespace fitmill::jobs {

/// Whether a variable's name or value marks it as a credential.
bool looks_secret(const std::string& name, const std::string& value);

/// Moves the secrets in `plan.spec.env` to `plan.secrets`, and leaves their names in
/// `plan.spec.secrets`. Throws if one that is named there has no value.
void separate_secrets(Plan& plan);

/// Hides the values of a job's secrets, and of those that it inherits from this process.
class Masker {
 public:
  explicit Masker(const Plan& plan);

  void mask(std::string& text) const;

  /// In every string of `value`.
  void mask(nlohmann::json& value) const;

  /// The plan's record, fit to store.
  [[nodiscard]] JobRecord masked(JobRecord record) const;

  /// The length of the longest value.
  [[nodiscard]] size_t longest() const { return values_.empty() ? 0 : values_.front().size(); }

 private:
  void add(const std::string& value);

  /// Longest first, as one may hold another.
  std::vector<std::string> values_;
};

}  // namespace fitmill::jobs
