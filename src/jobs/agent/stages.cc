#include "jobs/agent/stages.h"

#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "jobs/agent/collecting.h"
#include "jobs/agent/remote.h"
#include "jobs/helpers.h"

namespace fitmill::jobs {

Outcome prepare(const Plan& plan, Reporter& reporter, Interruptions& interruptions) {
  if (!plan.isolated && !plan.spec.runs_engine() && plan.spec.isolation == "auto") {
    log::warn(
        "this system allows no mount namespace, so there is no /opt/ml and host names do not "
        "resolve. The SM_* variables and MASTER_ADDR hold what does.");
  }
  write_helpers(JobFolder(plan).helpers());
  Outcome outcome = Outcome::kSucceeded;
  if (has_remote_results(plan) && !may_upload(plan))
    outcome = reach_stores(plan, reporter, interruptions);
  if (outcome == Outcome::kSucceeded && plan.spec.has_requirements())
    outcome = install_requirements(plan, reporter, interruptions);
  return outcome;
}

bool is_retried(const Plan& plan, Outcome outcome, const JobStatus& status, int64_t failures) {
  // The engine exits with 2 for bad input, which stays bad.
  const bool is_hopeless = plan.kind == EntryKind::kEngine && status.exit_code == 2;
  if (outcome != Outcome::kFailed || is_hopeless || failures > plan.spec.retries) return false;
  if (plan.leads()) {
    log::info("{}. Starting attempt {} of {}.", printable(status.reason), status.attempt + 1,
              status.attempt - failures + plan.spec.retries + 1);
  }
  return true;
}

void hand_over(const Plan& plan, Outcome outcome, Reporter& reporter,
               Interruptions& interruptions) {
  reporter.enter(reporter.status().state, "collecting its outputs");
  collect(plan, outcome, reporter.status());
  if (may_upload(plan)) deliver(plan, reporter, interruptions);
}

State settle(const Plan& plan, Reporter& reporter, const std::function<State()>& run) {
  JobStatus& status = reporter.status();
  State verdict = State::kFailed;
  try {
    verdict = run();
  } catch (const std::exception& error) {
    status.reason += (status.reason.empty() ? "" : "; and then ") + std::string(error.what());
  }
  if (verdict != State::kCompleted)
    log::info("The job {}: {}", name_of(verdict), printable(status.reason));
  // In this order, tidying up cannot change the verdict. If the disk is full, it may make room.
  try {
    reporter.finish(verdict);
  } catch (const Error&) {
    clear_away(plan);
    reporter.finish(verdict);
  }
  clear_away(plan);
  return verdict;
}

}  // namespace fitmill::jobs
