#include "fitmill/bundle/predictor.h"

#include "bundle/files.h"
#include "bundle/probes.h"
#include "bundle/weights.h"
#include "fitmill/base/json.h"
#include "fitmill/base/settings.h"
#include "fitmill/kernels/elementwise.h"

namespace fitmill {
namespace {

RunRecord run_of(const nlohmann::json& manifest) {
  RunRecord run{manifest.at("finished"), count_in(manifest.at("step")), manifest.at("settings")};
  if (!manifest.at("validation").is_null()) run.validation = manifest["validation"].get<Metrics>();
  return run;
}

ModelOptions model_options_of(const RunRecord& run) {
  ModelOptions options;
  Settings settings;
  options.declare(settings);
  settings.restore(run.settings);
  return options;
}

Network network_of(const BundleFiles& files, const ModelOptions& options, const Layout& layout) {
  const Replica replica(options, layout, 0);
  return {layout,
          replica,
          attach_weights(files.weights.bytes(), replica),
          {files.manifest.at("head").at("offset")}};
}

// Runs `load`, and says which model any error is about.
template <class Load>
void loading(const std::filesystem::path& model, const Load& load) {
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

// `encode(range, batch)` is given a few rows at a time, which keeps the work in the CPU's cache.
template <class Encode>
std::vector<float> score_rows(const Network& network, size_t count, const Encode& encode) {
  constexpr size_t kRowsAtOnce = 512;
  thread_local Input input;
  Batch batch;
  std::vector<float> all;
  std::vector<float> some;
  do {
    encode(Range{all.size(), std::min(count, all.size() + kRowsAtOnce)}, batch);
    network.score(batch, input, some);
    all.insert(all.end(), some.begin(), some.end());
  } while (all.size() < count);
  if (!kernels::all_finite(all)) throw not_finite("a prediction");
  return all;
}

}  // namespace

struct Predictor::Loaded {
  explicit Loaded(BundleFiles opened)
      : files(std::move(opened)),
        run(run_of(files.manifest)),
        options(model_options_of(run)),
        encoder(files.manifest.at("encoding").get<Encoding>()),
        network(network_of(files, options, encoder.layout())) {
    replay_probes(files.manifest.at("probes"), encoder, network);
  }

  BundleFiles files;
  RunRecord run;
  ModelOptions options;
  Encoder encoder;
  Network network;
};

Predictor::Predictor(const std::filesystem::path& model) {
  loading(model, [&] { loaded_ = std::make_shared<Loaded>(open_bundle(model)); });
}

const RunRecord& Predictor::run() const { return loaded_->run; }
const Encoder& Predictor::encoder() const { return loaded_->encoder; }
const Network& Predictor::network() const { return loaded_->network; }

std::vector<float> Predictor::predict(const std::vector<std::string>& columns,
                                      const std::vector<std::vector<std::string>>& rows) const {
  return score_rows(network(), rows.size(), [&](Range some, Batch& batch) {
    encode_named_rows(encoder(), columns, rows, some, batch);
  });
}

std::vector<float> Predictor::predict(const std::vector<SparseRow>& rows) const {
  return score_rows(network(), rows.size(), [&](Range some, Batch& batch) {
    encode_sparse_rows(encoder(), rows, some, batch);
  });
}

nlohmann::json Predictor::summary() const {
  int64_t dense_weights = 0;
  for (const at::Tensor& tensor : network().replica.parameters()) dense_weights += tensor.numel();
  const Encoding& encoding = encoder().encoding();
  auto features = nlohmann::json::array();
  for (const auto& [name, number] : encoding.features) {
    features.push_back({{"name", name}, {"role", number ? "number" : "category"}});
  }
  const nlohmann::json& manifest = loaded_->files.manifest;
  return {{"model", loaded_->options.name},
          {"format", manifest["format"]},
          {"finished", run().finished},
          {"step", run().step},
          {"validation", manifest["validation"]},
          {"labels", manifest["encoding"]["labels"]},
          {"features", features},
          {"sparse_fields", encoding.sparse_fields},
          {"table_rows", network().table.size()},
          {"table_width", network().table.width()},
          {"dense_weights", dense_weights},
          {"settings", run().settings}};
}

void export_model(const std::filesystem::path& model, const std::filesystem::path& archive,
                  Unfinished unfinished) {
  const Predictor predictor(model);
  if (!predictor.run().finished && unfinished == Unfinished::kRefuse) {
    throw Error(Location{model},
                "this model is unfinished: its run failed, was stopped or is still going")
        .with_hint("to export it all the same, add --allow-unfinished");
  }
  if (const std::string name = archive.filename();
      !name.ends_with(".tar.gz") && !name.ends_with(".tgz")) {
    throw Error(Location{archive}, "the name of an exported model ends in .tar.gz or .tgz");
  }
  loading(model, [&] { predictor.loaded_->files.check_weights_against_name(); });
  write_archive(archive, predictor.loaded_->files);
}

}  // namespace fitmill
