#pragma once

#include "cli/parsing.h"
#include "fitmill/base/model_source.h"

namespace fitmill::cli {

/// The flags that say how to run a script's model.
inline void add_script_flags(CLI::App& app, ModelSource& model) {
  const auto add = [&](const char* flag, const char* type, const char* key, auto& field) {
    app.add_option(flag, field, model.fields().at(key).help())
        ->type_name(type)
        ->group("FOR A SCRIPT");
  };
  add("--entry", "FILE", "entry", model.entry);
  add("--source-dir", "DIR", "source_dir", model.source_dir);
  add("--python", "PROGRAM", "python", model.python);
  add("--framework", "NAME", "framework", model.framework);
  add("--workers", "N", "workers", model.workers);
}

/// Those, and the ones for serving Fitmill's own models.
inline void add_model_flags(CLI::App& app, ModelSource& model) {
  app.add_option("--plugin", model.plugin, model.fields().at("plugin").help())->type_name("FILE");
  app.add_flag("--allow-unfinished", model.allow_unfinished,
               model.fields().at("allow_unfinished").help());
  app.add_option("--device", model.device, model.fields().at("device").help())->type_name("NAME");
  add_script_flags(app, model);
}

/// The token is FITMILL_TOKEN, since an argument would show in ps.
inline void add_address_flags(CLI::App& app, std::string& host, uint16_t& port,
                              std::vector<std::string>& settings) {
  app.add_option("--host", host,
                 "The address to listen on. Any but loopback needs FITMILL_TOKEN set.")
      ->type_name("IP");
  app.add_option("--port", port, fmt::format("0 is a free one. By default, {}.", port))
      ->type_name("N");
  add_repeatable(app, "--set", "KEY=VALUE", settings,
                 "A `serve.*` limit; `fitmill settings` lists them");
}

}  // namespace fitmill::cli
