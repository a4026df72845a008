#include "bundle/files.h"
#include "fitmill/base/json.h"
#include "fitmill/storage/transfer.h"
#include "fitmill/storage/uri.h"

namespace fitmill {
namespace {

// Format 1 had one binary head, no arrays and no row weights.
void migrate_from_format_1(nlohmann::json& manifest) {
  const auto none = nlohmann::json::array();
  nlohmann::json& encoding = manifest.at("encoding");
  const nlohmann::json labels = encoding.at("labels");
  encoding["labels"] = nlohmann::json::array(
      {Labels{labels.at("column"), {labels.at("negative"), labels.at("positive")}}});
  encoding["weight_column"] = "";
  encoding.at("schema")["shape"] = none;
  encoding["array"] = {{"shape", none}, {"means", {0}}, {"deviations", {1}}};
  manifest["heads"] = {
      {{"offsets", {manifest.at("head").at("offset")}}, {"scale", 1}, {"weight", 1}}};
  manifest.erase("head");
  manifest.update({{"format", 2}, {"run_id", ""}, {"curve", LearningCurve()}});
  for (const char* const key : {"data.label", "data.positive"}) {
    nlohmann::json& value = manifest.at("settings").at(key);
    value = value.get<std::string>().empty() ? none : nlohmann::json::array({value});
  }
}

// Format 2 had no lists, vectors, times, crosses or libffm, and took text as it came.
void migrate_from_format_2(nlohmann::json& manifest) {
  nlohmann::json& encoding = manifest.at("encoding");
  encoding["crosses"] = nlohmann::json::array();
  encoding.at("schema").update({{"names_fields", false}, {"is_utf8", false}});
  manifest["format"] = 3;
}

}  // namespace

void to_json(nlohmann::json& json, const LearningCurve& curve) {
  json = {{"training", curve.training}, {"validation", curve.validation}};
}

void from_json(const nlohmann::json& json, LearningCurve& curve) {
  curve = {json.at("training"), json.at("validation")};
}

Error later_format(const nlohmann::json& format, int latest) {
  return Error("it has format {}, and this release reads formats up to {}", quote(format.dump()),
               latest)
      .with_hint("use the release that wrote it, or a later one");
}

void BundleFiles::set_manifest(std::string text) {
  manifest_text = std::move(text);
  manifest = parse_json(manifest_text);
  if (manifest.at("format") == 1) migrate_from_format_1(manifest);
  if (manifest["format"] == 2) migrate_from_format_2(manifest);
  if (manifest["format"] != kFormatVersion) throw later_format(manifest["format"], kFormatVersion);
}

RunRecord BundleFiles::run() const {
  RunRecord run{.finished = manifest.at("finished"),
                .step = count_in(manifest.at("step")),
                .settings = manifest.at("settings"),
                .run_id = manifest.at("run_id"),
                .curve = manifest.at("curve")};
  if (!manifest.at("validation").is_null()) run.validation = manifest["validation"].get<Metrics>();
  if (!manifest.at("parent").is_null()) run.parent = manifest["parent"];
  return run;
}

RunRecord read_run_record(const std::filesystem::path& model) {
  RunRecord run;
  loading(model, [&] {
    BundleFiles files;
    // From a store, the weights would take long to fetch.
    const LocalModel local(model, LocalModel::Part::kManifest);
    if (const auto folder = find_bundle(local.path()); folder && is_remote(model.string())) {
      files.set_manifest(File(*folder / kManifestName).read_all(kLargestManifest));
    } else {
      files = open_bundle(local.path());
    }
    run = files.run();
  });
  return run;
}

void verify_bundle(const std::filesystem::path& model) {
  loading(model, [&] { open_bundle(model).check_weights_against_name(); });
}

void loading(const std::filesystem::path& model, const std::function<void()>& load) {
  try {
    load();
  } catch (const Error& error) {
    throw Error(Location{model}, "cannot load the model: {}", error.what());
  } catch (const nlohmann::json::exception& error) {
    throw Error(Location{model}, "cannot load the model: it is damaged ({})",
                printable(error.what()));
  } catch (const std::out_of_range&) {
    throw Error(Location{model}, "cannot load the model: it is damaged");
  }
}

}  // namespace fitmill
