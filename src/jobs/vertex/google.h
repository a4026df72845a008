#pragma once

#include "fitmill/jobs/spec.h"
#include "jobs/cloud/http.h"

namespace fitmill::jobs {

/// Gives a spec the project and the region that gcloud would use, unless it has its own. Throws if
/// there is none.
void settle_google_place(JobSpec& spec);

/// Google's services, for the project and the region of a spec. Failures throw Error.
class Google {
 public:
  explicit Google(const JobSpec& where, Patience patience = Patience::kFull)
      : project_(where.project), region_(where.region), patience_(patience) {}

  /// Where CustomJobs are created and listed.
  [[nodiscard]] std::string jobs_url() const;

  /// Sends the request at most once, unless it is known to have had no effect. Null if the reply
  /// leaves that in doubt, and then `doubt` says why.
  [[nodiscard]] nlohmann::json create_job(const nlohmann::json& job, std::string& doubt) const;

  /// The newest job that a filter such as `display_name="a"` lets through, or null.
  [[nodiscard]] nlohmann::json newest_job(const std::string& filter) const;

  /// `name` is the one that Vertex AI gave it. Null if there is no such job.
  [[nodiscard]] nlohmann::json get_job(const std::string& name) const;
  void cancel_job(const std::string& name) const;

  /// All of the project's log entries that a filter lets through, oldest first.
  [[nodiscard]] nlohmann::json log_entries(const std::string& filter) const;

 private:
  [[nodiscard]] std::string vertex_url(const std::string& path) const;
  /// A GET if `body` is null.
  [[nodiscard]] HttpReply send(const std::string& url, const nlohmann::json& body,
                               bool is_repeatable = true) const;

  std::string project_;
  std::string region_;
  Patience patience_;
};

}  // namespace fitmill::jobs
