// The `fitmill-engine` program: the commands that need LibTorch, as flags and library calls.

#include <CLI/CLI.hpp>
#include <map>

#include "cli/commands.h"
#include "cli/guard.h"
#include "fitmill/base/log.h"
#include "fitmill/estimator/estimator.h"

namespace fitmill::cli {
namespace {

struct Arguments {
  std::string model;
  std::vector<std::string> data;
  std::vector<std::string> valid;
  std::string output;
  std::string config_file;
  std::vector<std::string> assignments;
  /// The values of the flags that stand for a setting, by key.
  std::map<std::string, std::string> shorthands;
  PredictOptions scoring;
  bool json = false;
  bool allow_unfinished = false;

  /// A config file comes first, then the flags, and then --set.
  void apply_to(const Settings& settings) const {
    if (!config_file.empty()) settings.load(config_file);
    for (const auto& [key, value] : shorthands) settings.at(key).assign(value);
    for (const std::string& assignment : assignments) settings.assign(assignment);
  }

  [[nodiscard]] Config config() const {
    Config result;
    apply_to(result.settings());
    return result;
  }

  [[nodiscard]] PredictOptions scoring_options() const {
    for (const std::string& assignment : assignments) {
      if (!assignment.starts_with("data.") && !assignment.starts_with("train.threads=")) {
        throw Error("--set {}: only data.* and train.threads apply to a trained model",
                    quote(assignment));
      }
    }
    const Config all = config();
    PredictOptions result = scoring;
    result.data = all.data;
    result.threads = all.train.threads;
    return result;
  }

  void print(const nlohmann::json& result, const std::string& for_people) const {
    fmt::println("{}", json ? result.dump() : for_people);
  }
};

// Each use takes one value, so that it does not swallow the positional arguments after it.
CLI::Option* add_repeatable(CLI::App& app, const char* flag, std::vector<std::string>& values,
                            const char* help) {
  return app.add_option(flag, values, help)->allow_extra_args(false);
}

void add_shorthand(CLI::App& app, Arguments& arguments, const char* flag, const char* type,
                   const char* key) {
  Config defaults;
  app.add_option_function<std::string>(
         flag, [&arguments, key](const std::string& value) { arguments.shorthands[key] = value; },
         defaults.settings().at(key).help())
      ->type_name(type);
}

CLI::App& add_command(CLI::App& app, Command command) {
  return *app.add_subcommand(command.name, command.summary);
}

void add_model(CLI::App& app, Arguments& arguments) {
  app.add_option("MODEL", arguments.model, "A model dir, a bundle folder or a model.tar.gz")
      ->required();
}

void add_data(CLI::App& app, Arguments& arguments,
              const char* help = "Files, folders or glob patterns") {
  app.add_option("DATA", arguments.data, help)->required();
  add_shorthand(app, arguments, "--label", "COL", "data.label");
  add_shorthand(app, arguments, "--positive", "VALUE", "data.positive");
  app.add_option("--config", arguments.config_file, "A YAML or JSON file of settings")
      ->type_name("FILE");
  add_repeatable(app, "--set", arguments.assignments, "A setting; `fitmill settings` lists them")
      ->type_name("KEY=VALUE");
}

void add_json(CLI::App& app, Arguments& arguments) {
  app.add_flag("--json", arguments.json, "Print the result as JSON");
}

void add_train(CLI::App& app, Arguments& arguments) {
  add_data(app, arguments);
  app.add_option("--model-dir", arguments.model, "Where to keep the model")
      ->required()
      ->type_name("DIR");
  add_shorthand(app, arguments, "--model", "NAME", "model.name");
  add_repeatable(app, "--valid", arguments.valid, "Validate on this, in place of a holdout")
      ->type_name("DATA");
  app.add_flag_callback(
      "--overwrite", [&] { arguments.shorthands["train.overwrite"] = "true"; },
      "Replace a model that the model dir holds");
  add_json(app, arguments);
  app.callback([&] {
    const TrainReport report =
        Estimator(arguments.model, arguments.config()).train(arguments.data, arguments.valid);
    const auto& validation = report.best.validation;
    arguments.print(report,
                    fmt::format("Saved the model of step {} in {}{}", with_commas(report.best.step),
                                printable(arguments.model),
                                validation ? "\nValidation: " + describe(*validation) : ""));
  });
}

void add_evaluate(CLI::App& app, Arguments& arguments) {
  add_model(app, arguments);
  add_data(app, arguments);
  add_json(app, arguments);
  app.callback([&] {
    const Metrics metrics =
        evaluate(Predictor(arguments.model), arguments.data, arguments.scoring_options());
    arguments.print(metrics,
                    fmt::format("{} rows  {}", with_commas(metrics.rows), describe(metrics)));
  });
}

void add_predict(CLI::App& app, Arguments& arguments) {
  add_model(app, arguments);
  add_data(app, arguments);
  add_repeatable(app, "--keep", arguments.scoring.keep, "Copy this column to the output")
      ->type_name("COL");
  app.add_flag("--verbatim", arguments.scoring.verbatim,
               "Put no ' before kept cells that look like formulas");
  app.add_option("-o,--output", arguments.output, "Write the CSV here, not to standard output")
      ->type_name("FILE");
  app.callback([&] {
    const Predictor model(arguments.model);
    const PredictOptions options = arguments.scoring_options();
    if (arguments.output.empty() || arguments.output == "-") {
      predict(model, arguments.data, options,
              [](std::string_view text) { fmt::print("{}", text); });
    } else {
      const uint64_t rows = predict(model, arguments.data, options, arguments.output);
      log::info("Wrote {} predictions to {}", with_commas(rows), printable(arguments.output));
    }
  });
}

void add_export(CLI::App& app, Arguments& arguments) {
  add_model(app, arguments);
  app.add_option("-o,--output", arguments.output, "The model.tar.gz to write")
      ->required()
      ->type_name("FILE");
  app.add_flag("--allow-unfinished", arguments.allow_unfinished,
               "Export the model of a run that did not finish");
  app.callback([&] {
    export_model(arguments.model, arguments.output,
                 arguments.allow_unfinished ? Unfinished::kAllow : Unfinished::kRefuse);
    log::info("Wrote {}", printable(arguments.output));
  });
}

void add_inspect(CLI::App& app, Arguments& arguments) {
  add_data(app, arguments, "A model, or data as files, folders or glob patterns");
  add_json(app, arguments);
  app.callback([&] {
    if (arguments.data.size() == 1 && is_model(arguments.data[0])) {
      const nlohmann::json summary = Predictor(arguments.data[0]).summary();
      arguments.print(summary, describe_model(summary));
    } else {
      const DataReport report = inspect_data(arguments.data, arguments.config());
      arguments.print(report, describe(report));
    }
  });
}

void add_settings(CLI::App& app, Arguments& arguments) {
  add_json(app, arguments);
  app.callback([&] {
    Config defaults;
    arguments.print(defaults.settings().to_json(),
                    std::string(trim(defaults.settings().reference())));
  });
}

int run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("", "fitmill");
  app.require_subcommand(1);
  add_train(add_command(app, kTrain), arguments);
  add_evaluate(add_command(app, kEvaluate), arguments);
  add_predict(add_command(app, kPredict), arguments);
  add_export(add_command(app, kExport), arguments);
  add_inspect(add_command(app, kInspect), arguments);
  add_settings(add_command(app, kSettings), arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    throw Error("{}", printable(error.what())).with_hint("add --help to see the arguments");
  }
  return 0;
}

}  // namespace
}  // namespace fitmill::cli

int main(int argc, char** argv) {
  // LibTorch's static destructors would take 50 ms, and have nothing to save.
  std::quick_exit(fitmill::cli::guard([&] { return fitmill::cli::run(argc, argv); }));
}
