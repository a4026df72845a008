// The `fitmill-engine` program: the flags of the commands that need LibTorch.

#include <cstdlib>

#include "cli/commands.h"
#include "cli/engine_commands.h"
#include "cli/guard.h"
#include "cli/model_flags.h"
#include "cli/serve_command.h"

namespace fitmill::cli {
namespace {

// Adds flags to one command.
class Flags {
 public:
  Flags(CLI::App& program, Command command, Arguments& arguments)
      : app_(*program.add_subcommand(command.name, command.summary)), arguments_(arguments) {}

  [[nodiscard]] CLI::App& app() const { return app_; }

  void option(const char* flag, const char* type, std::string& value, const char* help) const {
    app_.add_option(flag, value, help)->type_name(type);
  }

  void repeatable(const char* flag, const char* type, std::vector<std::string>& values,
                  const std::string& help) const {
    add_repeatable(app_, flag, type, values, help);
  }

  void shorthand(const char* flag, const char* type, const char* key) const {
    RunConfig defaults;
    const Setting setting = defaults.settings().at(key);
    CLI::Option* const option =
        add_repeatable(app_, flag, type, arguments_.shorthands[key], setting.help());
    if (!setting.value().is_array()) show_as_single(option);
  }

  void model() const {
    option("MODEL", "", arguments_.model, "A model dir, a bundle folder or a model.tar.gz");
  }

  void data(
      const char* help =
          "Files, folders or glob patterns, local, s3:// or gs://; - is standard input") const {
    app_.add_option("DATA", arguments_.data, help)->type_name("");
    shorthand("--label", "COL", "data.label");
    shorthand("--positive", "VALUE", "data.positive");
    shorthand("--weight", "COL", "data.weight");
    option("--config", "FILE", arguments_.config_file,
           "A YAML or JSON file of settings, or a Submarine parameter file");
    repeatable("--set", "KEY=VALUE", arguments_.assignments,
               "A setting; `fitmill settings` lists them");
  }

  void plugin() const {
    option("--plugin", "FILE", arguments_.plugin,
           "The shared library of a custom model, whose code is run");
  }
  void device() const { shorthand("--device", "NAME", "train.device"); }
  void json() const { add_json_flag(app_, arguments_.json); }

 private:
  CLI::App& app_;
  Arguments& arguments_;
};

void add_train(const Flags& flags, Arguments& arguments) {
  flags.data();
  flags.shorthand("--task", "TASK", "data.task");
  flags.shorthand("--model-dir", "DIR", "train.model_dir");
  flags.shorthand("--model", "NAME", "model.name");
  flags.plugin();
  flags.repeatable("--valid", "DATA", arguments.valid, "Validate on this, in place of a holdout");
  flags.shorthand("--warm-start", "MODEL", "train.warm_start");
  flags.app().add_flag_callback(
      "--overwrite", [&] { arguments.shorthands["train.overwrite"] = {"true"}; },
      "Start anew in a model dir that holds a run");
  flags.device();
  flags.json();
  if constexpr (kHasServices) arguments.job.add_common(flags.app(), "TO RUN AS A JOB");
  // How a job is checked before it is accepted.
  flags.app().add_flag("--check", arguments.only_check)->group("");
}

void add_evaluate(const Flags& flags, Arguments& arguments) {
  flags.model();
  flags.data();
  flags.shorthand("--group", "COL", "eval.group_column");
  flags.shorthand("--slice", "COL", "eval.slices");
  flags.option("--baseline", "MODEL", arguments.baseline,
               "Exit with 1 if worse than this by more than eval.max_*");
  flags.option("--report", "FILE", arguments.output,
               "Write an HTML page with the curves and slices");
  flags.device();
  flags.plugin();
  flags.json();
}

void add_predict(const Flags& flags, Arguments& arguments) {
  flags.model();
  flags.data();
  flags.repeatable("--keep", "COL", arguments.predicting.keep, "Copy this column to the output");
  flags.app().add_flag("--verbatim", arguments.predicting.verbatim,
                       "Put no ' before kept cells that look like formulas");
  flags.option("-o,--output", "FILE", arguments.output, "Write here, not to standard output");
  flags.app()
      .add_option("--format", arguments.output_format,
                  "By default, what the output's name ends in, or else csv")
      ->check(CLI::IsMember({"csv", "jsonl", "parquet"}));
  flags.device();
  flags.plugin();
  add_script_flags(flags.app(), arguments.script);
  flags.app()
      .add_option("--content-type", arguments.content_type,
                  "How it gets a table's rows: text/csv, or application/json")
      ->type_name("TYPE")
      ->group("FOR A SCRIPT");
}

void add_export(const Flags& flags, Arguments& arguments) {
  flags.model();
  flags.option("-o,--output", "FILE", arguments.output, "The model.tar.gz to write");
  for (const char* const name : {"MODEL", "--output"}) flags.app().get_option(name)->required();
  flags.app().add_flag("--allow-unfinished", arguments.allow_unfinished,
                       "Export the model of a run that did not finish");
  flags.plugin();
}

void add_inspect(const Flags& flags, Arguments& arguments) {
  flags.data("A model, or data as files, folders or glob patterns");
  flags.app().get_option("DATA")->required();
  flags.shorthand("--task", "TASK", "data.task");
  flags.option("-o,--output", "FILE", arguments.output,
               "Write the data's config here, not to standard output");
  flags.plugin();
  flags.json();
}

int run(int argc, char** argv) {
  Arguments arguments;
  int status = 0;
  CLI::App app("", "fitmill");
  app.require_subcommand(1);
  const auto add = [&](Command command, void (*add_flags)(const Flags&, Arguments&),
                       int (*action)(const Arguments&)) {
    const Flags flags(app, command, arguments);
    add_flags(flags, arguments);
    flags.app().callback([&, action] { status = action(arguments); });
  };
  add(kTrain, add_train, run_train);
  add(kEvaluate, add_evaluate, run_evaluate);
  add(kPredict, add_predict, run_predict);
  add(kExport, add_export, run_export);
  add(kInspect, add_inspect, run_inspect);
  add(kSettings, [](const Flags& flags, Arguments& /*arguments*/) { flags.json(); }, run_settings);
  CLI::App& serve = *app.add_subcommand(kServe.name, kServe.summary);
  if constexpr (kHasServices) {
    add_serve(serve);
  } else {
    serve.allow_extras()->callback([] { throw Error("this build of Fitmill has no server"); });
  }
  parse_and_run(app, argc, argv);
  return status;
}

}  // namespace
}  // namespace fitmill::cli

int main(int argc, char** argv) {
  // LibTorch's static destructors would take 50 ms, and have nothing to save.
  std::quick_exit(fitmill::cli::guard([&] { return fitmill::cli::run(argc, argv); }));
}
