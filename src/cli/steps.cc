#include "cli/steps.h"

#include "cli/job_flags.h"
#include "cli/job_output.h"
#include "cli/parsing.h"
#include "fitmill/jobs/step.h"

namespace fitmill::cli {
namespace {

constexpr int kIncomplete = 3;

struct StepArguments {
  jobs::StepSpec spec;
  std::vector<std::string> inputs;
  JobFlags flags;
  jobs::StepOptions options;
  bool json = false;
};

// `status` takes all that `run` does, so that one list of arguments serves for both.
void add_step_flags(CLI::App& app, StepArguments& arguments) {
  app.add_option("MODULE", arguments.spec.job.entry, "Such as models.main")
      ->required()
      ->type_name("");
  app.add_option("--job-dir", arguments.spec.job_dir, "The step's own folder, local or remote")
      ->required()
      ->type_name("DIR");
  app.add_option("--package-path", arguments.spec.package_path,
                 "The folder of the module's top package")
      ->type_name("DIR");
  app.add_flag("--require-success", arguments.spec.require_success,
               "Inputs are incomplete until their folders have a _SUCCESS");
  app.add_flag("--force", arguments.options.force, "Start afresh, whatever has been done");
  app.add_flag("--take-over", arguments.options.take_over,
               "Take a job that cannot be reached to have failed");
  add_json_flag(app, arguments.json);
  arguments.flags.add_for_scripts(app);
  arguments.flags.add_common(app, "JOB");
  for (const char* const flag : {"--input", "--shard", "--set", "--module"})
    app.remove_option(app.get_option(flag));
  app.get_option("--name")->description("The start of each job's name. By default, the module's.");
  app.get_option("--no-wait")->description("Return once the job is running.");
  add_repeatable(app, "--input", "[NAME=]URI", arguments.inputs,
                 "Passed as `--NAME=URI`. The default name is `input`.");
}

jobs::Step step_of(const StepArguments& arguments) {
  jobs::StepSpec spec = arguments.spec;
  arguments.flags.apply(spec.job);
  for (const std::string& text : arguments.inputs) {
    const auto [name, uri] = named_input(text, "input");
    spec.inputs.push_back({name, uri});
  }
  return jobs::Step(std::move(spec));
}

void print_step(const jobs::StepStatus& status, bool json) {
  if (json) return print_json(status);
  std::vector<std::vector<std::string>> rows;
  if (!status.job.empty()) rows.push_back({"job", printable(status.job)});
  if (!status.reason.empty())
    rows.push_back({"reason", printable(status.reason.substr(0, status.reason.find('\n')))});
  if (!status.model_data.empty()) rows.push_back({"model", printable(status.model_data)});
  fmt::println("{}{}{}", name_of(status.state), rows.empty() ? "" : "\n", align_columns(rows));
}

}  // namespace

int run_step_command(std::span<char*> words) {
  StepArguments arguments;
  int exit_status = 0;
  const auto act = [&](bool runs) {
    const jobs::Step step = step_of(arguments);
    if (arguments.flags.is_dry_run()) return print_json(step.dry_run(), arguments.json ? -1 : 2);
    arguments.options.wait = arguments.flags.waits();
    const jobs::StepStatus status =
        runs ? step.run(arguments.options, log_to(arguments.json ? stderr : stdout))
             : step.status();
    print_step(status, arguments.json);
    if (!runs && status.state != jobs::StepState::kCompleted) exit_status = kIncomplete;
  };

  CLI::App app("", "fitmill");
  CLI::App& step = *app.add_subcommand(kStep.name, kStep.summary)->require_subcommand(1);
  const auto command = [&](const char* name, bool runs, const char* summary) {
    add_step_flags(*step.add_subcommand(name, summary)->callback([&, runs] { act(runs); }),
                   arguments);
  };
  command("run", true, "Skip, attach, resume or start. What comes after -- goes to the module");
  command("status", false, "Say what state a step is in, and exit with 3 unless it has completed");
  check_subcommand(step, words);
  const auto dashes = std::ranges::find(words, std::string_view("--"));
  if (dashes != words.end()) arguments.spec.job.arguments.assign(dashes + 1, words.end());
  parse_and_run(app, dashes - words.begin(), words.data());
  return exit_status;
}

}  // namespace fitmill::cli
