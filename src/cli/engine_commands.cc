#include "cli/engine_commands.h"

#include <algorithm>

#include "cli/guard.h"
#include "fitmill/base/file.h"
#include "fitmill/base/json.h"
#include "fitmill/base/log.h"
#include "fitmill/base/signals.h"
#include "fitmill/estimator/estimator.h"
#include "fitmill/runtimes/predict_files.h"
#include "fitmill/serve/server.h"
#include "fitmill/storage/listing.h"
#include "fitmill/storage/transfer.h"

namespace fitmill::cli {
namespace {

// Flags override a config file, and --set overrides both.
void apply_flags(const Arguments& arguments, RunConfig& config) {
  const Settings settings = config.settings();
  for (const auto& [key, values] : arguments.shorthands) {
    if (values.empty()) continue;
    const Setting setting = settings.at(key);
    setting.value().is_array() ? setting.assign_list(values) : setting.assign(values.back());
  }
  for (const std::string& assignment : arguments.assignments) settings.assign(assignment);
}

RunConfig config_of(const Arguments& arguments) {
  const std::string& path = arguments.config_file;
  const std::string text = path.empty() ? "" : read_config(path);
  return layered_config([&](RunConfig& config) {
    if (!path.empty()) config.load(path, text);
    apply_flags(arguments, config);
  });
}

ModelFn model_fn_of(const Arguments& arguments) {
  return arguments.plugin.empty() ? ModelFn() : load_plugin(arguments.plugin);
}

// What a command needs in order to apply a trained model. The config fills in what was left out.
struct Scoring {
  Scoring(const Arguments& arguments, std::vector<std::string> DataPaths::* own_data) {
    for (const std::string& assignment : arguments.assignments) {
      if (!assignment.starts_with("data.") && !assignment.starts_with("eval.") &&
          !assignment.starts_with("train.threads=") && !assignment.starts_with("train.device="))
        throw Error(
            "--set {}: only data.*, eval.*, train.device and train.threads apply to a trained "
            "model",
            quote(assignment));
    }
    if (!arguments.config_file.empty()) config.load(arguments.config_file);
    apply_flags(arguments, config);
    model = arguments.model.empty() ? config.model_dir : arguments.model;
    data = arguments.data.empty() ? config.paths.*own_data : arguments.data;
    if (model.empty() || data.empty())
      throw Error("{} is required", model.empty() ? "MODEL" : "DATA")
          .with_hint("add --help to see the arguments");
  }

  [[nodiscard]] ScoringOptions options() const {
    return {config.data, static_cast<size_t>(config.train.threads)};
  }

  [[nodiscard]] Predictor load(const std::string& path, const Arguments& arguments) const {
    return Predictor(path, model_fn_of(arguments), config.train.device);
  }

  RunConfig config;
  std::string model;
  std::vector<std::string> data;
};

int print(const Arguments& arguments, const nlohmann::json& result, const std::string& for_people) {
  fmt::println("{}", arguments.json ? json_text(result) : for_people);
  return 0;
}

void save(const std::string& uri, const std::string& text) {
  write_to(uri, [&](const std::filesystem::path& path) { write_file(path, text); });
  log::info("Wrote {}", printable(uri));
}

// A job that trains as this call would.
[[maybe_unused]] jobs::JobSpec job_for(const Arguments& arguments, RunConfig config) {
  // A config's validation files belong with its training files, where it has any.
  if (!arguments.valid.empty() || (!arguments.data.empty() && !config.paths.train.empty()))
    config.paths.valid = arguments.valid;
  if (!arguments.data.empty()) config.paths.train = arguments.data;
  if (config.paths.train.empty()) throw Error("no data was given");
  if (std::ranges::count(config.paths.train, "-") + std::ranges::count(config.paths.valid, "-") > 0)
    throw Error("a job cannot read standard input").with_hint("save it to a file first");
  jobs::JobSpec spec;
  const nlohmann::json defaults = RunConfig().settings().to_json();
  const nlohmann::json values = config.settings().to_json();
  for (const auto& [key, value] : values.items()) {
    // In a warm start, a setting that is left out is the parent's.
    if (value != defaults.value(key, nlohmann::json()) || !config.train.warm_start.empty())
      spec.settings[key] = value;
  }
  if (!arguments.plugin.empty()) spec.arguments = {"--plugin", arguments.plugin};
  return spec;
}

}  // namespace

int run_train(const Arguments& arguments) {
  RunConfig config = config_of(arguments);
  const auto& named = arguments.shorthands.at("model.name");
  if (!arguments.plugin.empty() && !named.empty() && named.back() != kCustomModel)
    throw Error("--model and --plugin cannot both be given");
  if constexpr (kHasServices) {
    // By itself, it is for a process that mpirun or some scheduler has started.
    if (const std::string lone = arguments.job.lone_distribution();
        lone == "mpi" || lone == "parameter-server") {
      config.cluster.distribution = lone;
    } else if (arguments.job.is_any_given()) {
      arguments.job.submit(job_for(arguments, config), arguments.json);
      return 0;
    }
  }
  Estimator estimator =
      arguments.plugin.empty() ? Estimator(config) : Estimator(model_fn_of(arguments), config);
  if (arguments.only_check) {
    list_data(config.paths.train, config.data);
    if (!config.paths.valid.empty()) list_data(config.paths.valid, config.data);
    return 0;
  }
  const TrainReport report = estimator.train_and_evaluate(arguments.data, arguments.valid);
  if (!report.is_chief) return 0;
  const auto& validation = report.best.validation;
  return print(arguments, report,
               fmt::format("Saved the model of step {} in {}{}", with_commas(report.best.step),
                           printable(config.model_dir),
                           validation ? "\nValidation: " + describe(*validation) : ""));
}

int run_evaluate(const Arguments& arguments) {
  const Scoring scoring(arguments, &DataPaths::valid);
  const bool has_report = !arguments.output.empty();
  if (has_report) refuse_to_replace(scoring.data, arguments.output);
  const Predictor model = scoring.load(scoring.model, arguments);
  std::optional<Predictor> baseline;
  if (!arguments.baseline.empty()) baseline = scoring.load(arguments.baseline, arguments);

  const EvalOptions& options = scoring.config.eval;
  const Evaluation evaluation =
      evaluate(model, scoring.data, {scoring.options(), options, has_report});
  nlohmann::json result = evaluation;
  std::string text = describe(evaluation);
  std::vector<Check> checks;
  if (baseline) {
    checks = compare(model, evaluation, *baseline, scoring.data, {scoring.options(), options});
    result["baseline"] = checks;
    text += "\n\n" + align_columns(tabulate(checks));
  }
  if (has_report) {
    save(arguments.output, render_report(scoring.model, model, evaluation, checks));
  }
  print(arguments, result, text);
  const auto failed = std::ranges::find_if(checks, &Check::fails);
  if (failed == checks.end()) return 0;
  log::info("error: the model's {} is worse than the baseline's by more than the limit",
            title_of(failed->metric));
  return kFailure;
}

int run_predict(const Arguments& arguments) {
  const Scoring scoring(arguments, &DataPaths::test);
  ModelSource source = arguments.script;
  const LocalModel local(scoring.model);
  source.path = local.path();
  source.device = scoring.config.train.device;
  const OutputFormat format = output_format_of(
      arguments.output_format.empty() ? arguments.output : "." + arguments.output_format);
  const PredictOptions options{scoring.options(), arguments.predicting.keep,
                               arguments.predicting.verbatim, format};
  bool is_own = true;
  if constexpr (kHasServices) is_own = is_bundle(source);
  // So that Ctrl-C leaves no unpacked model behind.
  std::optional<DeferredSignals> signals;
  if (!is_own) signals.emplace();
  const auto produce = [&](const TextSink& write) {
    if constexpr (kHasServices) {
      if (!is_own) {
        return predict_files(load_model(source, INFINITY), scoring.data,
                             {options.data, options.keep, options.verbatim, arguments.content_type,
                              options.threads, format},
                             write);
      }
    }
    return predict(scoring.load(source.path, arguments), scoring.data, options, write);
  };
  if (arguments.output.empty() || arguments.output == "-") {
    produce([](std::string_view text) { fmt::print("{}", text); });
  } else {
    const uint64_t rows = write_predictions(scoring.data, arguments.output, produce);
    log::info("Wrote {} predictions to {}", with_commas(rows), printable(arguments.output));
  }
  return 0;
}

int run_export(const Arguments& arguments) {
  Predictor(arguments.model, model_fn_of(arguments))
      .export_to(arguments.output,
                 arguments.allow_unfinished ? Unfinished::kAllow : Unfinished::kRefuse);
  log::info("Wrote {}", printable(arguments.output));
  return 0;
}

int run_inspect(const Arguments& arguments) {
  if (arguments.data.size() == 1 && is_model(arguments.data[0])) {
    const nlohmann::json summary = Predictor(arguments.data[0], model_fn_of(arguments)).summary();
    return print(arguments, summary, describe_model(summary));
  }
  if (!arguments.output.empty()) refuse_to_replace(arguments.data, arguments.output);
  const DataReport report = inspect_data(arguments.data, config_of(arguments));
  if (arguments.output.empty()) {
    return print(arguments, report,
                 fmt::format("{}\n\nThe config that `train` would use:\n{}", describe(report),
                             trim(report.config)));
  }
  save(arguments.output, report.config);
  return print(arguments, report, describe(report));
}

int run_settings(const Arguments& arguments) {
  RunConfig defaults;
  nlohmann::json values = defaults.settings().to_json();
  std::string reference = defaults.settings().reference();
  if constexpr (kHasServices) {
    serve::ServerOptions serving;
    values.update(serving.settings().to_json());
    reference += serving.settings().reference();
  }
  return print(arguments, values, std::string(trim(reference)));
}

}  // namespace fitmill::cli
