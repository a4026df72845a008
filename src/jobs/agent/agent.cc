#include "fitmill/jobs/agent.h"

#include "jobs/agent/stages.h"

namespace fitmill::jobs {
namespace {

Outcome run_attempts(const Plan& plan, Reporter& reporter, Interruptions& interruptions) {
  JobStatus& status = reporter.status();
  while (true) {
    const Outcome outcome = fetch_remote_model(plan, run_attempt(plan, reporter, interruptions),
                                               reporter, interruptions);
    if (interruptions.check() || !is_retried(plan, outcome, status, status.attempt)) return outcome;
    status = {.attempt = status.attempt + 1, .agent = status.agent, .metrics = status.metrics};
  }
}

}  // namespace

void run_agent(const Plan& plan) {
  Interruptions interruptions(plan);
  Reporter reporter(plan);
  settle(plan, reporter, [&] {
    Outcome outcome = prepare(plan, reporter, interruptions);
    if (outcome == Outcome::kSucceeded) outcome = run_attempts(plan, reporter, interruptions);
    const JobStatus ended = ending_of(outcome, reporter, interruptions).status;
    reporter.status().reason = ended.reason;
    hand_over(plan, outcome, reporter, interruptions);
    return ended.state;
  });
}

}  // namespace fitmill::jobs
