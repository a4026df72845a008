// The `fitmill-jobs` program: `fitmill job` and its commands, and `fitmill step`.

#include "cli/commands.h"
#include "cli/guard.h"
#include "cli/job_flags.h"
#include "cli/job_output.h"
#include "cli/parsing.h"
#include "cli/steps.h"
#include "fitmill/base/log.h"
#include "fitmill/jobs/tensorboard.h"

namespace fitmill::cli {
namespace {

struct Arguments {
  std::string entry;
  /// Those after `--`.
  std::vector<std::string> extra;
  JobFlags flags;
  std::string name;
  std::vector<std::string> names;
  /// Where to look for a job that this home does not have.
  jobs::JobSpec where;
  jobs::LogOptions log;
  jobs::TensorBoardOptions tensorboard;
  std::optional<double> grace;
  bool follow = false;
  bool no_wait = false;
  bool purge = false;
  bool json = false;
};

void submit(const Arguments& arguments) {
  const std::string extension =
      lowercase(std::filesystem::path(arguments.entry).extension().string());
  const bool is_spec = extension == ".yaml" || extension == ".yml" || extension == ".json";
  jobs::JobSpec spec =
      is_spec ? jobs::JobSpec::load(arguments.entry) : jobs::JobSpec{.entry = arguments.entry};
  spec.arguments.insert(spec.arguments.end(), arguments.extra.begin(), arguments.extra.end());
  arguments.flags.submit(std::move(spec), arguments.json);
}

void list(const Arguments& arguments) { print_list(jobs::Client().list(), arguments.json); }

void show(const Arguments& arguments) {
  const jobs::Job job = jobs::Client().attach(arguments.name);
  const jobs::JobStatus status = job.status();
  arguments.json ? print_json(as_json(job, status)) : fmt::println("{}", describe(job, status));
}

void logs(const Arguments& arguments) {
  const jobs::Job job = jobs::Client().attach(arguments.name);
  if (arguments.follow) {
    job.wait(log_to(stdout), arguments.log);
  } else {
    job.read_log(log_to(stdout), arguments.log);
  }
}

void attach(const Arguments& arguments) {
  jobs::LogOptions options = arguments.log;
  options.tail = options.tail.value_or(10);
  follow(jobs::Client().adopt(arguments.name, arguments.where), options, arguments.json);
}

// A wrong name is found before any job is touched.
std::vector<jobs::Job> named_jobs(const Arguments& arguments) {
  std::vector<jobs::Job> named;
  for (const std::string& name : std::set(arguments.names.begin(), arguments.names.end()))
    named.push_back(jobs::Client().attach(name));
  return named;
}

void stop(const Arguments& arguments) {
  const std::vector<jobs::Job> named = named_jobs(arguments);
  for (const jobs::Job& job : named) job.stop(arguments.grace);
  if (arguments.no_wait) return;
  for (const jobs::Job& job : named) {
    if (!is_final(job.status().state))
      log::info("Stopping {}, which has up to {} s to end", job.name(),
                arguments.grace.value_or(job.spec().grace));
    log::info("Job {} {}", job.name(), name_of(job.wait().state));
  }
}

void remove(const Arguments& arguments) {
  for (const jobs::Job& job : named_jobs(arguments)) {
    jobs::Client().remove(job.name(),
                          arguments.purge ? jobs::Outputs::kPurge : jobs::Outputs::kKeep);
    const std::filesystem::path& outputs = job.record().output_dir;
    log::info("Deleted {}{}", job.name(),
              std::filesystem::exists(outputs)
                  ? ". Its outputs stay in " + printable(outputs.string())
                  : "");
  }
}

void tensorboard(const Arguments& arguments) {
  run_tensorboard(
      jobs::Client().attach(arguments.name),
      [](const std::string& url) { log_to(stdout)(url + "\n"); }, arguments.tensorboard);
}

void add_commands(CLI::App& job, Arguments& arguments) {
  const auto command = [&](const char* name, void (*action)(const Arguments&),
                           const char* summary) {
    return job.add_subcommand(name, summary)->callback([&, action] { action(arguments); });
  };
  const auto with_name = [&](CLI::App* app, auto& names) {
    app->add_option("NAME", names, "As `fitmill job list` shows it")->required()->type_name("");
    return app;
  };
  const auto with_log_options = [&](CLI::App* app) {
    app->add_option("-n,--tail", arguments.log.tail, "Start this many lines from the end")
        ->type_name("N");
    app->add_option("--host", arguments.log.host, "Only this host's output, as in algo-2")
        ->type_name("HOST");
    return with_name(app, arguments.name);
  };

  CLI::App* app = command("submit", submit,
                          "Start a job and follow it. What comes after -- goes to the script");
  app->add_option("ENTRY", arguments.entry,
                  "A .py or .sh file, a module, a program, or a job's YAML file")
      ->required()
      ->type_name("");
  app->allow_extras()->parse_complete_callback([app] {
    if (app->remaining_size() > 0)
      throw Error("unexpected argument {}", quote(app->remaining()[0]))
          .with_hint("give the script its own as --hp NAME=VALUE, or after --");
  });
  add_json_flag(*app, arguments.json);
  arguments.flags.add_for_scripts(*app);
  arguments.flags.add_common(*app, "JOB");

  add_json_flag(*command("list", list, "List the jobs, newest first"), arguments.json);
  app = with_name(command("show", show, "Show a job's state, results and spec"), arguments.name);
  add_json_flag(*app, arguments.json);

  app = with_log_options(command("logs", logs, "Print a job's log"));
  app->add_flag("-f,--follow", arguments.follow, "Go on until the job ends");
  app = with_log_options(
      command("attach", attach, "Follow a job from its last lines, as submit does"));
  app->add_option("--backend", arguments.where.backend,
                  "`sagemaker` or `vertex`, for a job that was submitted elsewhere")
      ->type_name("NAME");
  app->add_option("--region", arguments.where.region, "That job's region")->type_name("NAME");
  app->add_option("--project", arguments.where.project, "Its Google Cloud project")
      ->type_name("NAME");
  add_json_flag(*app, arguments.json);

  app = with_name(command("stop", stop, "Stop jobs: SIGTERM, a grace time, then SIGKILL"),
                  arguments.names);
  app->add_option("--grace", arguments.grace, "In place of the job's own")->type_name("SECONDS");
  app->add_flag("--no-wait", arguments.no_wait, "Return without waiting for them to end");

  app = with_name(command("delete", remove, "Delete jobs that have ended, but not their outputs"),
                  arguments.names);
  app->add_flag("--purge", arguments.purge, "Delete their outputs too");

  app =
      with_name(command("tensorboard", tensorboard, "Run TensorBoard on a job, and print its URL"),
                arguments.name);
  app->add_option("--port", arguments.tensorboard.port, "By default, a free one")->type_name("N");
  app->add_option("--program", arguments.tensorboard.program,
                  "By default, tensorboard beside the job's interpreter or on the PATH")
      ->type_name("FILE");
}

int run(std::span<char*> words) {
  if (words.size() > 1 && words[1] == std::string_view(kStep.name)) return run_step_command(words);
  Arguments arguments;
  CLI::App app("", "fitmill");
  CLI::App& job = *app.add_subcommand(kJob.name, kJob.summary)->require_subcommand(1);
  add_commands(job, arguments);
  check_subcommand(job, words);
  if (const auto dashes = std::ranges::find(words, std::string_view("--"));
      dashes != words.end() && words[2] == std::string_view("submit")) {
    arguments.extra.assign(dashes + 1, words.end());
    words = {words.begin(), dashes};
  }
  parse_and_run(app, words.size(), words.data());
  return 0;
}

}  // namespace
}  // namespace fitmill::cli

int main(int argc, char** argv) {
  return fitmill::cli::guard([&] { return fitmill::cli::run(std::span(argv, argc)); });
}
