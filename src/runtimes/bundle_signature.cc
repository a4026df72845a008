#include "runtimes/bundle_signature.h"

#include "fitmill/features/named_rows.h"
#include "fitmill/models/network.h"

namespace fitmill {
namespace {

std::vector<TensorSpec> outputs_of(const std::vector<Labels>& labels) {
  std::vector<TensorSpec> outputs;
  for (size_t head = 0; head < labels.size(); ++head) {
    TensorSpec output{.name = output_prefix(labels, head), .classes = labels[head].classes};
    if (labels[head].task == Task::kMulticlass) {
      output.name += "probabilities";
      output.shape.push_back(labels[head].width());
    } else {
      output.name += labels[head].task == Task::kBinary ? "probability" : "prediction";
    }
    outputs.push_back(std::move(output));
  }
  return outputs;
}

// JSON has one spelling of true, and files have many. The table knows which a category had.
void find_booleans(const Predictor& model, std::vector<TensorSpec>& inputs) {
  const Encoder& encoder = model.encoder();
  const Encoding& encoding = encoder.encoding();
  const std::vector<std::string> spellings{"false", "true", "False", "True", "FALSE", "TRUE"};
  std::vector<std::vector<std::string>> rows;
  for (const std::string& spelling : spellings) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const Feature& feature : encoding.features)
      row.push_back(feature.has_open_values() ? spelling : "");
  }
  Batch batch;
  encode_named_rows(encoder, encoding.feature_names(), rows, {0, rows.size()}, batch);
  std::vector<const float*> found(batch.keys.size());
  model.network().table.find(batch.keys, found);
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (size_t row = 0; row < rows.size() && encoding.features[input].has_open_values(); ++row) {
      if (found[start_of_bag(encoder.layout(), batch, row, encoder.field_of(input))] != nullptr)
        inputs[input].booleans[row % 2] = spellings[row];
    }
  }
}

// As in the training files, as in those without their targets, and with nothing but the features.
std::vector<std::vector<size_t>> orders_of(const Encoding& encoding) {
  const std::vector<std::string> names = encoding.feature_names();
  const NameIndex features(names);
  const std::vector<std::string> targets = encoding.targets.columns();
  std::vector<std::vector<size_t>> orders(3);
  for (const std::string& column : encoding.schema.columns) {
    const size_t place = features.find(column).value_or(Signature::kUnused);
    const size_t input =
        place != Signature::kUnused && names[place] == column ? place : Signature::kUnused;
    orders[0].push_back(input);
    if (!std::ranges::contains(targets, column)) orders[1].push_back(input);
    if (input != Signature::kUnused) orders[2].push_back(input);
  }
  if (orders[2].size() != names.size()) return {};
  return orders;
}

}  // namespace

Signature signature_of(const Predictor& model) {
  const Encoding& encoding = model.encoder().encoding();
  std::vector<TensorSpec> outputs = outputs_of(encoding.targets.labels);
  if (encoding.schema.is_sparse)
    return {Signature::Kind::kLibsvm, {{"libsvm", DataType::kBytes}}, std::move(outputs)};
  if (!encoding.schema.is_table()) {
    Shape shape = encoding.array.shape;
    shape.insert(shape.begin(), -1);
    return {Signature::Kind::kTensors, {{"input", DataType::kFp32, shape}}, std::move(outputs)};
  }
  std::vector<TensorSpec> inputs;
  inputs.reserve(encoding.features.size());
  for (const Feature& feature : encoding.features)
    inputs.push_back({.name = feature.name,
                      .type = feature.number ? DataType::kFp64 : DataType::kBytes,
                      .is_optional = feature.missing_rate > 0,
                      .has_lists = feature.list || feature.vector});
  find_booleans(model, inputs);
  return {Signature::Kind::kCells, std::move(inputs), std::move(outputs), orders_of(encoding)};
}

}  // namespace fitmill
