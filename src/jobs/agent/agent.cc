#include "fitmill/jobs/agent.h"

#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "jobs/agent/attempt.h"
#include "jobs/agent/collecting.h"
#include "jobs/agent/remote.h"
#include "jobs/helpers.h"

namespace fitmill::jobs {
namespace {

Outcome run_attempts(const Plan& plan, Reporter& reporter, Interruptions& interruptions) {
  JobStatus& status = reporter.status();
  while (true) {
    const Outcome outcome = run_attempt(plan, reporter, interruptions);
    // The engine exits with 2 for bad input, which stays bad.
    const bool is_hopeless = plan.kind == EntryKind::kEngine && status.exit_code == 2;
    if (outcome != Outcome::kFailed || is_hopeless || status.attempt > plan.spec.retries ||
        interruptions.check())
      return outcome;
    log::info("{}. Starting attempt {} of {}.", printable(status.reason), status.attempt + 1,
              plan.spec.retries + 1);
    status = {.attempt = status.attempt + 1, .agent = status.agent, .metrics = status.metrics};
  }
}

State run(const Plan& plan, Reporter& reporter, Interruptions& interruptions) {
  if (!plan.isolated && !plan.spec.runs_engine() && plan.spec.isolation == "auto") {
    log::warn(
        "this system allows no mount namespace, so there is no /opt/ml and host names do not "
        "resolve. The SM_* variables and MASTER_ADDR hold what does.");
  }
  write_helpers(JobFolder(plan).helpers());
  Outcome outcome = Outcome::kSucceeded;
  if (has_remote_results(plan)) outcome = reach_stores(plan, reporter, interruptions);
  if (outcome == Outcome::kSucceeded && plan.spec.has_requirements())
    outcome = install_requirements(plan, reporter, interruptions);
  if (outcome == Outcome::kSucceeded) outcome = run_attempts(plan, reporter, interruptions);

  JobStatus& status = reporter.status();
  State verdict = outcome == Outcome::kFailed ? State::kFailed : State::kCompleted;
  if (const auto& interruption = interruptions.check();
      interruption && outcome == Outcome::kInterrupted) {
    verdict = interruption->verdict;
    status.reason = interruption->reason;
  }
  reporter.enter(status.state, "collecting its outputs");
  collect(plan, outcome, status);
  if (may_upload(plan)) deliver(plan, reporter, interruptions);
  return verdict;
}

}  // namespace

void run_agent(const Plan& plan) {
  Interruptions interruptions(plan);
  Reporter reporter(plan);
  JobStatus& status = reporter.status();
  State verdict = State::kFailed;
  try {
    verdict = run(plan, reporter, interruptions);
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
}

}  // namespace fitmill::jobs
