#include "fitmill/bundle/predictor.h"

#include "bundle/files.h"
#include "bundle/graph_model.h"
#include "bundle/probes.h"
#include "bundle/weights.h"
#include "device/device_network.h"
#include "fitmill/base/json.h"
#include "fitmill/base/settings.h"
#include "fitmill/storage/transfer.h"

namespace fitmill {
namespace {

Blueprint blueprint_of(const BundleFiles& files, const Encoder& encoder, const Heads& heads,
                       const ModelFn& model_fn) {
  Blueprint blueprint{
      ModelOptions(), encoder.layout(), static_cast<int64_t>(heads.width()), {}, model_fn};
  Settings settings;
  blueprint.options.declare(settings);
  settings.add_params(blueprint.params);
  settings.restore(files.manifest.at("settings"));
  return blueprint;
}

Network network_of(const BundleFiles& files, const Encoder& encoder, const ModelFn& model_fn) {
  Heads heads(encoder.encoding().targets.labels, files.manifest.at("heads"));
  const Replica replica(blueprint_of(files, encoder, heads, model_fn), 0);
  return {encoder.layout(), replica, attach_weights(files.weights.bytes(), replica),
          std::move(heads)};
}

ModelFn code_of(const BundleFiles& files, const ModelFn& given) {
  if (given || !files.manifest.contains("graph")) return given;
  return graph_model(files.graph, files.manifest["graph"].at("widths"));
}

// `encode(range, batch)` is given a few rows at a time, which keeps the work in the CPU's cache.
template <class Encode>
std::vector<float> score_rows(const Network& network, size_t count, const Encode& encode) {
  const size_t rows_at_once = network.rows_at_once(512);
  thread_local Input input;
  Batch batch;
  std::vector<float> all;
  std::vector<float> some;
  for (size_t first = 0; first == 0 || first < count; first += rows_at_once) {
    encode(Range{first, std::min(count, first + rows_at_once)}, batch);
    network.score(batch, input, some);
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

}  // namespace

struct Predictor::Loaded {
  Loaded(std::filesystem::path model, const ModelFn& given,
         const std::shared_ptr<const device::Device>& device)
      : path(std::move(model)),
        files(open_bundle(path)),
        model_fn(code_of(files, given)),
        run(files.run()),
        name(run.settings.at("model.name")),
        encoder(files.manifest.at("encoding").get<Encoding>()),
        network(network_of(files, encoder, model_fn)) {
    if (device) {
      network.accelerator = std::make_shared<device::DeviceNetwork>(
          device, blueprint_of(files, encoder, network.heads, model_fn), network);
    }
    replay_probes(files.manifest.at("probes"), encoder, network);
  }

  std::filesystem::path path;
  BundleFiles files;
  ModelFn model_fn;
  RunRecord run;
  std::string name;
  Encoder encoder;
  Network network;
};

Predictor::Predictor(const std::filesystem::path& model, const ModelFn& model_fn,
                     const std::string& device) {
  const auto opened = device::open_device(device);
  loading(model, [&] { loaded_ = std::make_shared<Loaded>(model, model_fn, opened); });
}

std::string output_prefix(std::span<const Labels> labels, size_t head) {
  return labels.size() > 1 ? labels[head].column + "_" : "";
}

std::vector<std::string> Predictor::outputs() const {
  const std::vector<Labels>& labels = encoder().encoding().targets.labels;
  std::vector<std::string> names;
  for (size_t head = 0; head < labels.size(); ++head) {
    const Task task = labels[head].task;
    const std::string name =
        output_prefix(labels, head) + (task == Task::kRegression ? "prediction" : "probability");
    if (task != Task::kMulticlass) {
      names.push_back(name);
      continue;
    }
    for (const std::string& one : labels[head].classes)
      names.push_back(fmt::format("{}_{}", name, one));
  }
  return names;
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

std::vector<float> Predictor::predict_arrays(std::span<const float> values) const {
  const size_t count = values.size() / std::max<size_t>(1, encoder().layout().numbers);
  return score_rows(network(), count, [&](Range some, Batch& batch) {
    encode_array_rows(encoder(), values, some, batch);
  });
}

nlohmann::json Predictor::summary() const {
  int64_t dense_weights = 0;
  for (const at::Tensor& tensor : network().replica.parameters()) dense_weights += tensor.numel();
  const Encoding& encoding = encoder().encoding();
  auto features = nlohmann::json::array();
  for (const Feature& feature : encoding.features) {
    features.push_back({{"name", feature.name}, {"role", name_of(feature.role())}});
  }
  const nlohmann::json& manifest = loaded_->files.manifest;
  return {{"model", loaded_->name},
          {"format", manifest["format"]},
          {"finished", run().finished},
          {"step", run().step},
          {"validation", manifest["validation"]},
          {"labels", manifest["encoding"]["labels"]},
          {"parent", manifest["parent"]},
          {"input", encoding.schema.format()},
          {"features", features},
          {"crosses", encoding.crosses},
          {"shape", encoding.array.shape},
          {"outputs", outputs()},
          {"sparse_fields", encoding.sparse_fields},
          {"table_rows", network().table.size()},
          {"table_width", network().table.width()},
          {"dense_weights", dense_weights},
          {"settings", run().settings}};
}

std::string Predictor::checked_weights_name(const std::function<void()>& between_pieces) const {
  loading(loaded_->path, [&] { loaded_->files.check_weights_against_name(between_pieces); });
  return loaded_->files.weights_name();
}

void Predictor::export_to(const std::filesystem::path& archive, Unfinished unfinished,
                          const Graph& graph) const {
  if (!run().finished && unfinished == Unfinished::kRefuse) {
    throw Error(Location{loaded_->path}, "this model is unfinished: {}", kWhyUnfinished)
        .with_hint("to export it all the same, add --allow-unfinished");
  }
  if (const std::string name = archive.filename();
      !name.ends_with(".tar.gz") && !name.ends_with(".tgz")) {
    throw Error(Location{archive}, "the name of an exported model ends in .tar.gz or .tgz");
  }
  (void)checked_weights_name();
  const BundleFiles& files = loaded_->files;
  try {
    if (!graph.onnx.empty())
      replay_probes(files.manifest.at("probes"), encoder(),
                    network_of(files, encoder(), graph_model(graph.onnx, graph.widths)));
  } catch (const Error& error) {
    throw Error("the model does not work as ONNX: {}", error.what()).as_failure();
  }
  write_to(archive, [&](const std::filesystem::path& file) { write_archive(file, files, graph); });
}

}  // namespace fitmill
