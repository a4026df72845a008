#include "estimator/tensor_encoding.h"

#include <algorithm>
#include <cmath>

#include "fitmill/base/settings.h"
#include "fitmill/features/named_rows.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

size_t width_of(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.numel() / tensor.size(0) : 0;
}

at::Tensor as_floats(const at::Tensor& tensor) {
  return tensor.detach().to(at::kCPU, at::kFloat).contiguous();
}

void copy_floats(const at::Tensor& tensor, Buffer<float>& out) {
  out.resize(tensor.defined() ? tensor.numel() : 0);
  if (tensor.defined()) std::ranges::copy(floats_of(as_floats(tensor)), out.begin());
}

std::vector<Labels> labels_for(size_t heads, const DataOptions& options) {
  check_one_or_each("data.task", options.task.size(), heads, "labels");
  std::vector<Labels> all;
  for (size_t head = 0; head < heads; ++head) {
    const std::string name = heads > 1 ? fmt::format("label{}", head) : "label";
    const std::string column = options.label.size() == heads ? options.label[head] : name;
    const Task task = task_named(one_or_each(options.task, head))
                          .value_or(options.classes.empty() ? Task::kBinary : Task::kMulticlass);
    all.push_back(task == Task::kMulticlass ? listed_classes(column, options.classes)
                                            : Labels{column, {}, task});
    if (task == Task::kBinary) all.back().classes = {"0", "1"};
  }
  return all;
}

void encode_ids(const Encoder& encoder, const at::Tensor& given, Batch& out) {
  if (!at::isIntegralType(given.scalar_type(), /*includeBool=*/true))
    throw Error("input_fn: expected integers as ids, got a {}", given.toString());
  const at::Tensor ids = given.to(at::kCPU, at::kLong).contiguous();
  const int64_t* const values = ids.data_ptr<int64_t>();
  const auto& names = encoder.layout().field_names;
  out.keys.resize(ids.numel());
  for (size_t field = 0; field < names.size(); ++field) {
    const KeySpace space(names[field]);
    for (size_t i = field; i < out.keys.size(); i += names.size()) {
      const fmt::format_int text(values[i]);
      out.keys[i] = space.of_text({text.data(), text.size()});
    }
  }
}

void encode_targets(std::span<const Labels> heads, const TensorBatch& batch, Batch& out) {
  if (width_of(batch.labels) != heads.size() || width_of(batch.weights) > 1) {
    throw Error("input_fn: expected {} label(s) and at most one weight for a row, got {} and {}",
                heads.size(), width_of(batch.labels), width_of(batch.weights));
  }
  copy_floats(batch.labels, out.labels);
  copy_floats(batch.weights, out.weights);
  for (size_t i = 0; i < out.labels.size(); ++i) {
    const float label = out.labels[i];
    const size_t classes = heads[i % heads.size()].classes.size();
    if (classes == 0 ? std::isfinite(label)
                     : label >= 0 && label < classes && label == std::floor(label))
      continue;
    throw Error("input_fn: expected {} as a label, got {}",
                classes == 0 ? "a finite number" : fmt::format("0 to {}", classes - 1), label)
        .with_hint(
            "say what the labels are in data.task, and how many classes there are in data.classes");
  }
  for (float& weight : out.weights) {
    if (!std::isfinite(weight) || weight < 0)
      throw Error("input_fn: expected a weight of 0 or more, got {}", weight);
    weight = std::abs(weight);  // Never -0.
  }
}

}  // namespace

int64_t count_rows(const TensorBatch& batch) {
  const at::Tensor& features = batch.ids.defined() ? batch.ids : batch.numbers;
  if (!features.defined()) throw Error("input_fn: a batch has neither numbers nor ids");
  for (const at::Tensor& tensor : {features, batch.numbers, batch.labels, batch.weights}) {
    if (tensor.defined() && (tensor.dim() == 0 || tensor.size(0) != features.size(0)))
      throw Error("input_fn: a batch has tensors of the sizes {} and {}, whose first must agree",
                  c10::str(features.sizes()), c10::str(tensor.sizes()));
  }
  return features.size(0);
}

Encoding encoding_for(const TensorBatch& batch, const DataOptions& options) {
  Encoding encoding{.targets = {labels_for(std::max<size_t>(1, width_of(batch.labels)), options)}};
  if (batch.ids.defined()) {
    for (size_t i = 0; i < width_of(batch.ids); ++i)
      encoding.features.push_back({fmt::format("id{}", i)});
    for (size_t i = 0; i < width_of(batch.numbers); ++i)
      encoding.features.push_back({fmt::format("x{}", i), NumberEncoding()});
    encoding.schema = {encoding.feature_names(), /*has_header=*/true};
    encoding.null_values = options.null_values;
  } else {
    encoding.array.shape =
        batch.numbers.dim() > 1 ? batch.numbers.sizes().slice(1).vec() : std::vector<int64_t>{1};
    encoding.schema.shape = encoding.array.shape;
  }
  std::ranges::copy(encoding.targets.columns(), std::back_inserter(encoding.schema.columns));
  return encoding;
}

void encode_tensors(const Encoder& encoder, const TensorBatch& batch, Labelled labelled,
                    Batch& out) {
  const Layout& layout = encoder.layout();
  const Encoding& encoding = encoder.encoding();
  const size_t rows = count_rows(batch);
  const auto is_plain = [](const Feature& feature) {
    const auto& number = feature.number;
    return number ? !number->takes_log && !number->standardizes && number->token_count() == 0
                  : feature.name.starts_with("id") && !feature.is_time && !feature.vector;
  };
  if (layout.is_ragged() || !std::ranges::all_of(encoding.features, is_plain))
    throw Error("this model was trained on text files, and cannot read tensors");
  if (width_of(batch.ids) != layout.fields || width_of(batch.numbers) != layout.numbers) {
    throw Error("input_fn: expected {} ids and {} numbers in a row, got {} and {}", layout.fields,
                layout.numbers, width_of(batch.ids), width_of(batch.numbers));
  }
  if (encoding.schema.is_table()) {
    out.rows = rows;
    if (batch.ids.defined()) encode_ids(encoder, batch.ids, out);
    copy_floats(batch.numbers, out.numbers);
    std::ranges::replace_if(out.numbers, [](float value) { return std::isnan(value); }, 0.0F);
  } else {
    encode_array_rows(encoder, floats_of(as_floats(batch.numbers)), {0, rows}, out);
  }
  if (labelled == Labelled::kYes) encode_targets(encoding.targets.labels, batch, out);
}

}  // namespace fitmill
