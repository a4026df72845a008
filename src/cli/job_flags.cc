#include "cli/job_flags.h"

#include "cli/job_output.h"
#include "cli/parsing.h"
#include "fitmill/base/log.h"
#include "fitmill/jobs/client.h"

namespace fitmill::cli {
namespace {

std::pair<std::string, std::string> pair_in(const std::string& text, const char* flag) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos)
    throw Error("{}: expected NAME=VALUE, got {}", flag, quote(text));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

void add_inputs(const std::vector<std::string>& texts, jobs::JobSpec& spec) {
  std::set<std::string> seen;
  for (const std::string& text : texts) {
    const auto [name, uri] = named_input(text, jobs::kDefaultChannel);
    if (!seen.insert(name).second)
      throw Error("the input {} is given twice", quote(name))
          .with_hint("name each, as in --input test=PATH");
    spec.inputs[name].uri = uri;
  }
}

}  // namespace

std::pair<std::string, std::string> named_input(const std::string& text, const char* default_name) {
  // A path may have an equals sign too, as in logs/day=1.
  if (text.find('=') < text.find('/')) return pair_in(text, "--input");
  return {default_name, text};
}

void JobFlags::add(CLI::App& app, const std::string& group, const char* flag, const char* type,
                   const char* key, const char* help) {
  CLI::Option* const option = add_repeatable(app, flag, type, values_[key], "")->group(group);
  if (help != nullptr) {
    option->description(help);
    return;
  }
  jobs::JobSpec defaults;
  const Setting field = defaults.fields().at(key);
  option->description(field.help());
  if (!field.value().is_array()) show_as_single(option);
}

void JobFlags::add_common(CLI::App& app, const std::string& group) {
  add(app, group, "--name", "NAME", "name");
  add(app, group, "--backend", "NAME", "backend");
  add(app, group, "--instances", "N", "instances");
  add(app, group, "--distribution", "KIND", "distribution");
  add(app, group, "--env", "NAME=VALUE", "env", "A variable to set. The job inherits the others.");
  add(app, group, "--secret", "NAME", "secrets");
  add(app, group, "--output", "DIR", "output");
  add(app, group, "--time-limit", "SECONDS", "time_limit");
  add(app, group, "--grace", "SECONDS", "grace");
  add(app, group, "--retries", "N", "retries");
  add(app, group, "--instance-type", "TYPE", "instance_type");
  add(app, group, "--image", "IMAGE", "image");
  add(app, group, "--role", "ROLE", "role");
  add(app, group, "--cpus", "N", "cpus");
  add(app, group, "--gpus", "N", "gpus");
  add(app, group, "--memory", "GIB", "memory");
  add(app, group, "--partition", "NAME", "partition");
  add(app, group, "--account", "NAME", "account");
  add(app, group, "--sbatch-options", "TEXT", "sbatch_options");
  add(app, group, "--namespace", "NAME", "namespace");
  add(app, group, "--pod-template", "FILE", "pod_template");
  app.add_flag("--no-wait", no_wait_, "Print the job's name and return.")->group(group);
  app.add_flag("--dry-run", dry_run_, "Check the job and print what would run, as JSON.")
      ->group(group);
}

void JobFlags::add_for_scripts(CLI::App& app) {
  std::string group = "CODE";
  const auto add_switch = [&](const char* flag, const char* key) {
    app.add_flag_callback(
           flag, [this, key] { values_[key] = {"true"}; }, jobs::JobSpec().fields().at(key).help())
        ->group(group);
  };
  add(app, group, "--source-dir", "DIR", "source_dir");
  add_switch("--module", "module");
  add(app, group, "--dependency", "PATH", "dependencies");
  add(app, group, "--exclude", "GLOB", "exclude");
  add(app, group, "--requirements", "FILE", "requirements");
  add(app, group, "--python", "PROGRAM", "python");
  add(app, group, "--framework", "NAME", "framework");
  add(app, group, "--framework-version", "V", "framework_version");
  add(app, group, "--isolation", "MODE", "isolation");
  group = "INPUTS AND OUTPUTS";
  add(app, group, "--input", "[NAME=]PATH", "inputs",
      "A channel: a file or a folder. The default name is `training`.");
  add(app, group, "--shard", "NAME", "sharded",
      "Share this channel's files out among the instances.");
  add(app, group, "--hp", "NAME=VALUE", "hyperparameters",
      "A hyperparameter, passed as `--NAME VALUE`.");
  add(app, group, "--metric", "NAME=REGEX", "metrics",
      "A metric to find in the log. The group is its value.");
  add(app, group, "--checkpoint-dir", "DIR", "checkpoint_dir");
  add(app, group, "--model-dir", "DIR", "model_dir");
  add(app, group, "--set", "KEY=VALUE", "settings",
      "A setting, for a spec file that runs the engine.");
  group = "CLOUDS";
  add(app, group, "--region", "NAME", "region");
  add(app, group, "--project", "NAME", "project");
  add(app, group, "--python-version", "V", "python_version");
  add(app, group, "--subnet", "ID", "subnets");
  add(app, group, "--security-group", "ID", "security_groups");
  add(app, group, "--volume-size", "GIB", "volume_size");
  add(app, group, "--volume-kms-key", "KEY", "volume_kms_key");
  add(app, group, "--output-kms-key", "KEY", "output_kms_key");
  add(app, group, "--tag", "KEY=VALUE", "tags");
  add_switch("--spot", "spot");
  add(app, group, "--max-wait", "SECONDS", "max_wait");
  add(app, group, "--scale-tier", "TIER", "scale_tier");
  add(app, group, "--vertex-config", "FILE", "vertex_config");
  group = "PROCESSES";
  add(app, group, "--processes-per-host", "N", "processes_per_host");
  add(app, group, "--processes", "N", "processes");
  add(app, group, "--mpi-options", "TEXT", "mpi_options");
}

bool JobFlags::is_any_given() const {
  return no_wait_ || dry_run_ ||
         std::ranges::any_of(values_, [](const auto& flag) { return !flag.second.empty(); });
}

std::string JobFlags::lone_distribution() const {
  JobFlags others = *this;
  const std::vector<std::string> given = std::exchange(others.values_["distribution"], {});
  return given.empty() || others.is_any_given() ? "" : given.back();
}

void JobFlags::apply(jobs::JobSpec& spec) const {
  const Settings fields = spec.fields();
  for (const auto& [key, texts] : values_) {
    if (key == "inputs") add_inputs(texts, spec);
    for (const std::string& text : key == "inputs" ? std::vector<std::string>() : texts) {
      if (key == "sharded") {
        if (!spec.inputs.contains(text)) throw Error("--shard: there is no input {}", quote(text));
        spec.inputs[text].sharded = true;
      } else if (key == "hyperparameters") {
        const auto [name, value] = pair_in(text, "--hp");
        spec.set_hyperparameter_text(name, value);
      } else if (key == "env") {
        const auto [name, value] = pair_in(text, "--env");
        spec.env[name] = value;
      } else if (key == "metrics") {
        const auto [name, value] = pair_in(text, "--metric");
        spec.metrics[name] = value;
      } else if (key == "settings") {
        const auto [name, value] = pair_in(text, "--set");
        spec.settings[name] = value;
      } else if (const Setting field = fields.at(key); field.value().is_array()) {
        std::vector<std::string> items = field.value();
        items.push_back(text);
        field.assign_list(items);
      } else {
        field.assign(text);
      }
    }
  }
}

void JobFlags::submit(jobs::JobSpec spec, bool json) const {
  apply(spec);
  const jobs::Client client;
  if (dry_run_) return print_json(client.dry_run(std::move(spec)), json ? -1 : 2);
  const jobs::Job job = client.submit(std::move(spec));
  if (!no_wait_) {
    log::info("Submitted {0}. Ctrl-C leaves it running, and `fitmill job stop {0}` stops it.",
              job.name());
    return follow(job, {}, json);
  }
  json ? print_json(as_json(job, job.status())) : fmt::println("{}", job.name());
}

}  // namespace fitmill::cli
