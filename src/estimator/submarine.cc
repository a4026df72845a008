#include "estimator/submarine.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "fitmill/base/cores.h"
#include "fitmill/base/json.h"
#include "fitmill/base/log.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Each of Submarine's keys, and the setting that takes its value. Those with none are read below,
// or are of no use here.
const std::map<std::string, std::string>& settings_by_key() {
  static const std::map<std::string, std::string> keys{
      {"input.type", "data.format"},
      {"input.train_data", "data.train"},
      {"input.valid_data", "data.valid"},
      {"input.test_data", "data.test"},
      {"output.save_model_dir", "train.model_dir"},
      {"output.metric", "valid.metric"},
      {"training.batch_size", "train.batch_size"},
      {"training.num_epochs", "train.epochs"},
      {"training.seed", "train.seed"},
      {"training.log_steps", "train.summary_steps"},
      {"training.field_size", "features.sparse_fields"},
      {"training.embedding_size", "model.embedding_size"},
      {"training.learning_rate", "optimizer.learning_rate"},
      {"training.optimizer", "optimizer.name"},
      {"training.l2_reg", "model.l2"},
      {"training.deep_layers", "model.hidden"},
      {"training.dropout", "model.dropout"},
      {"training.batch_norm", "model.batch_norm"},
      {"training.batch_norm_decay", "model.batch_norm_decay"},
      {"training.conv_kernel_width", "model.filter_widths"},
      {"training.conv_filters", "model.filters"},
      {"model.name", "model.name"},
      {"model.kwargs.num_fields", "features.sparse_fields"},
      {"model.kwargs.embedding_dim", "model.embedding_size"},
      {"model.kwargs.hidden_units", "model.hidden"},
      {"model.kwargs.dropout_rates", "model.dropout"},
      {"model.kwargs.dropout_rate", "model.dropout"},
      {"model.kwargs.attention_dim", "model.attention_size"},
      {"optimizer.name", "optimizer.name"},
      {"optimizer.kwargs.lr", "optimizer.learning_rate"},
      {"optimizer.kwargs.eps", "optimizer.epsilon"},
      {"optimizer.kwargs.momentum", "optimizer.momentum"},
      {"optimizer.kwargs.weight_decay", "model.l2"},
      {"training.feature_size", ""},
      {"model.kwargs.num_features", ""},
      {"model.kwargs.out_features", ""},
      {"loss.name", ""},
      {"training.mode", ""},
      {"training.backend", ""},
      {"training.num_threads", ""},
      {"training.num_gpu", ""},
      {"training.num_gpus", ""},
      {"resource.num_cpu", ""},
      {"resource.num_cpus", ""},
      {"resource.num_thread", ""},
      {"resource.num_threads", ""},
      {"resource.num_gpu", ""},
      {"resource.num_gpus", ""}};
  return keys;
}

constexpr const char* kTensorFlowDefaults = R"({
  "output.save_model_dir": "./experiment", "training.batch_size": 512, "training.num_epochs": 3,
  "training.seed": 77, "training.field_size": 39, "training.embedding_size": 256,
  "training.learning_rate": 0.0005, "training.optimizer": "adam", "training.l2_reg": 0.0001,
  "training.deep_layers": [400, 400, 400], "training.dropout": 0.3,
  "training.conv_kernel_width": [6, 5], "training.conv_filters": [4, 4]})";

constexpr const char* kPyTorchDefaults = R"({
  "output.save_model_dir": "./output", "training.batch_size": 64, "training.num_epochs": 1,
  "training.seed": 42, "model.name": "ctr.deepfm", "model.kwargs.embedding_dim": 256,
  "model.kwargs.hidden_units": [400, 400], "model.kwargs.dropout_rate": 0.2,
  "optimizer.name": "adam", "optimizer.kwargs.lr": 0.001})";

void flatten(const Json& value, const std::string& key, Json& flat) {
  if (value.is_object()) {
    for (const auto& [name, inner] : value.items())
      flatten(inner, key.empty() ? name : fmt::format("{}.{}", key, name), flat);
  } else if (settings_by_key().contains(key)) {
    if (!value.is_null()) flat[key] = value;
  } else {
    const auto keys = std::views::keys(settings_by_key());
    const auto close = nearest(key, std::vector(keys.begin(), keys.end()));
    throw Error("unknown Submarine parameter {}", quote(key))
        .with_hint("{}",
                   close ? fmt::format("did you mean {}?", *close) : "docs/porting.md lists them");
  }
}

// Submarine's word as Fitmill spells it.
Json translate(const std::string& setting, const Json& value) {
  static const std::map<std::string, std::string> words{{"roc_auc", "auc"},
                                                        {"f1_score", "f1"},
                                                        {"sgd", "momentum"},
                                                        {"ctr.deepfm", "deepfm"},
                                                        {"ctr.afm", "afm"}};
  if (setting.starts_with("data.") && setting != "data.format")
    return value.is_array() ? value : Json::array({value});
  if (!value.is_string() || setting == "train.model_dir") return value;
  const auto word = words.find(lowercase(value.get<std::string>()));
  return word == words.end() ? value : Json(word->second);
}

// Reads a key as a setting of its own would be, so that `"4"` is 4 and `Local` is `local`.
template <class T>
T read(const Json& flat, const char* key, T value, const std::vector<std::string>& choices = {}) {
  Settings settings;
  settings.add(key, value, "").one_of(choices);
  settings.restore(flat);
  return value;
}

// Submarine's Python code names the model, and its file does not. The keys give it away.
const char* guess_model(const Json& flat) {
  if (flat.contains("training.conv_filters") || flat.contains("training.conv_kernel_width"))
    return "ccpm";
  return flat.contains("training.embedding_size") && !flat.contains("training.deep_layers")
             ? "fm"
             : "deepfm";
}

void apply_resources(const Json& flat, RunConfig& config) {
  const auto count = [&](const char* key) { return read<int64_t>(flat, key, 0); };
  for (const char* const key : {"resource.num_cpu", "resource.num_cpus", "resource.num_thread",
                                "resource.num_threads", "training.num_threads"}) {
    const int64_t most = config.train.threads > 0 ? config.train.threads : available_cores();
    if (count(key) > 0) config.train.threads = std::min(most, count(key));
  }
  for (const char* const key :
       {"resource.num_gpu", "resource.num_gpus", "training.num_gpu", "training.num_gpus"}) {
    if (count(key) > 0)
      log::warn("{} allows {} GPU(s), which only --device cuda would use", key, count(key));
  }
}

void apply_document(const Json& document, RunConfig& config) {
  Json flat = Json::object();
  flatten(document, "", flat);
  read<std::string>(flat, "input.type", "libsvm", {"libsvm"});
  read<std::string>(flat, "model.kwargs.out_features", "1", {"1"});
  read<std::string>(flat, "loss.name", "bceloss", {"bcewithlogitsloss", "bceloss"});

  const bool is_pytorch =
      document.contains("model") || document.contains("optimizer") || document.contains("loss");
  if (read<std::string>(flat, "training.mode", "local", {"local", "distributed"}) == "distributed")
    config.cluster.distribution = is_pytorch ? "mpi" : "parameter-server";
  config.model.name = guess_model(flat);
  config.valid.metric = "auc";
  config.valid.fraction = 0;
  config.valid.min_steps = INT64_MAX;
  config.model.embedding_decay = 0;
  config.optimizer.epsilon = 1e-8;
  config.optimizer.momentum = 0.9;
  for (const Json& values :
       {Json::parse(is_pytorch ? kPyTorchDefaults : kTensorFlowDefaults), flat}) {
    for (const auto& [key, value] : values.items()) {
      const std::string& setting = settings_by_key().at(key);
      try {
        if (!setting.empty()) config.settings().restore({{setting, translate(setting, value)}});
      } catch (const Error& error) {
        throw error.at({key});
      }
    }
  }
  if (config.optimizer.name == "momentum" && !flat.contains("optimizer.kwargs.momentum"))
    config.optimizer.momentum = is_pytorch ? 0 : 0.95;
  if (is_pytorch) config.model.batch_norm = config.model.name == "deepfm";
  config.model.embedding_l2 = config.model.l2;
  // Glorot's deviation for the whole table.
  const double ids =
      read(flat, "training.feature_size", read<int64_t>(flat, "model.kwargs.num_features", 117581));
  config.model.initial_deviation = std::sqrt(2.0 / (ids + config.model.embedding_size));
  apply_resources(flat, config);
}

}  // namespace

bool is_submarine_file(std::string_view text) {
  return std::ranges::any_of(
      std::array{R"("input")", R"("training")"}, [&](std::string_view section) {
        const size_t at = text.find(section);
        if (at == std::string_view::npos) return false;
        const std::string_view rest = trim(text.substr(at + section.size()));
        return rest.starts_with(':') && trim(rest.substr(1)).starts_with('{');
      });
}

void load_submarine_file(const fs::path& path, std::string_view text, RunConfig& config) {
  try {
    apply_document(parse_json(text), config);
  } catch (const Error& error) {
    throw error.at({path});
  } catch (const Json::exception& error) {
    throw Error(Location{path}, "not a valid Submarine parameter file: {}",
                printable(error.what()));
  }
  // Submarine's examples run from the folder of their file.
  for (auto* const inputs : {&config.paths.train, &config.paths.valid, &config.paths.test}) {
    for (std::string& input : *inputs) {
      std::error_code absent;
      if (!fs::exists(input, absent) && fs::exists(path.parent_path() / input, absent))
        input = path.parent_path() / input;
    }
  }
}

}  // namespace fitmill
