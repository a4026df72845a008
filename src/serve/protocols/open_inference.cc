// The Open Inference Protocol, version 2, with the extension for binary data, which Triton's
// clients use unless they are told not to.

#include <fmt/ranges.h>

#include "fitmill/base/file.h"
#include "fitmill/runtimes/bodies.h"
#include "runtimes/json_reader.h"
#include "serve/protocols/protocol.h"

namespace fitmill::serve {
namespace {

using json_reader::Object;
using json_reader::Value;

// Where an input's values go, with the spec to read them by. Null if it is not wanted.
using Destination =
    std::function<std::pair<Tensor*, const TensorSpec*>(std::string_view name, DataType type)>;

// Calls `visit` with a member's value, if the object has it.
void with_member(Object& object, std::string_view key, const auto& visit) {
  // Any other error must be thrown: the parser cannot be used after it.
  auto member = object[key];
  if (member.error() != simdjson::NO_SUCH_FIELD && !member.is_null().value()) visit(member.value());
}

void with_parameter(Object& object, std::string_view key, const auto& visit) {
  with_member(object, "parameters", [&](Value value) {
    Object parameters = value.get_object();
    with_member(parameters, key, visit);
  });
}

std::string_view take(std::string_view& bytes, size_t size) {
  if (size > bytes.size()) throw Error("its binary data is cut short");
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

void read_binary(std::string_view bytes, DataType type, const TensorSpec& spec, Tensor& tensor) {
  if (type == DataType::kBool) {
    for (const char flag : bytes) tensor.add(spec.booleans[flag == 0 ? 0 : 1]);
    return;
  }
  Tensor given(type);
  if (const size_t size = item_size(type); size > 0) {
    if (bytes.size() % size != 0) throw Error("its binary data is cut short");
    std::ranges::copy(bytes, given.extend(bytes.size() / size).begin());
  }
  while (type == DataType::kBytes && !bytes.empty()) {
    std::array<uint32_t, 1> size{};
    std::ranges::copy(take(bytes, sizeof(size)), writable_bytes_of(size).begin());
    given.add(take(bytes, size[0]));
  }
  tensor.append(given, {0, given.size()});
}

void read_data(Value data, DataType type, const TensorSpec& spec, Tensor& tensor) {
  if (tensor.type() != DataType::kBytes || (type != DataType::kFp32 && type != DataType::kFp16))
    return json_reader::read_values(data, spec, tensor);
  // Clients write the float 0.7 as 0.699999988079071, which to a table is another value.
  Tensor floats(type);
  json_reader::read_values(data, spec, floats);
  tensor.append(floats, {0, floats.size()});
}

void read_input(Object input, std::string_view& binary, const Destination& destination) {
  const std::string_view name = input["name"].get_string();
  Shape shape;
  for (const int64_t length : input["shape"].get_array()) shape.push_back(length);
  const DataType type = data_type_named(input["datatype"].get_string());
  Tensor* tensor = nullptr;
  const TensorSpec* spec = nullptr;
  std::tie(tensor, spec) = destination(name, type);
  try {
    const auto count = item_count(shape);
    if (!count || shape.size() > 8) throw Error("its shape is not sound");
    bool has_data = false;
    with_member(input, "data", [&](Value data) {
      has_data = true;
      if (tensor != nullptr) read_data(data, type, *spec, *tensor);
    });
    if (!has_data) {
      with_parameter(input, "binary_data_size", [&](Value size) {
        const std::string_view bytes = take(binary, size.get_uint64());
        if (tensor != nullptr) read_binary(bytes, type, *spec, *tensor);
      });
    }
    if (tensor == nullptr) return;
    // With no values, lengths could stand for any amount of work.
    if (tensor->size() != *count || (*count == 0 && shape[0] != 0))
      throw Error("it has {} values, and the shape {}", tensor->size(), shape);
    tensor->shape = shape;
  } catch (const Error& error) {
    const size_t width = shape.empty() ? 0 : item_count(std::span(shape).subspan(1)).value_or(0);
    throw Error(
        "{}field {}: {}",
        tensor != nullptr && width > 0 ? fmt::format("row {}: ", tensor->size() / width) : "",
        quote(name), error.what());
  }
}

void read_request(Request& request, Wishes& wishes, const Destination& destination) {
  std::string& body = request.body;
  const size_t length = request.json_length.empty()
                            ? body.size()
                            : parse<size_t>(request.json_length).value_or(SIZE_MAX);
  if (length > body.size()) throw Error("Inference-Header-Content-Length is not within the body");
  json_reader::parse(body, {0, length}, [&](Value root) {
    std::string_view binary = std::string_view(body).substr(length);
    for (simdjson::ondemand::field field : root.get_object()) {
      const std::string_view key = field.escaped_key();
      Value value = field.value();
      if (value.is_null().value()) continue;
      if (key == "id") wishes.id = value.get_string().value();
      if (key == "inputs") {
        for (const Object input : value.get_array()) read_input(input, binary, destination);
      } else if (key == "outputs") {
        for (Object output : value.get_array()) {
          Wishes::Output& wanted =
              wishes.outputs.emplace_back(std::string(output["name"].get_string().value()));
          with_parameter(output, "binary_data",
                         [&](Value flag) { wanted.is_binary = flag.get_bool(); });
        }
      } else if (key == "parameters") {
        Object parameters = value.get_object();
        with_member(parameters, "binary_data_output",
                    [&](Value flag) { wishes.all_binary = flag.get_bool(); });
      }
    }
  });
}

void read(Exchange& exchange, InputBuilder& builder, Wishes& wishes) {
  const Signature& signature = builder.signature();
  const TensorSpec& any = builder.unnamed_spec();
  // A lone input of another name holds all the columns, as MLServer's clients send them.
  std::optional<Tensor> unnamed;
  size_t count = 0;
  read_request(exchange.request, wishes,
               [&](std::string_view name, DataType type) -> std::pair<Tensor*, const TensorSpec*> {
                 ++count;
                 if (const auto input = signature.find(name))
                   return {&builder.whole(*input), &signature.inputs()[*input]};
                 return {count == 1 ? &unnamed.emplace(type) : nullptr, &any};
               });
  if (count == 1 && unnamed) builder.add_unnamed(*unnamed);
}

void write_binary(const Tensor& tensor, std::string& out) {
  out += tensor.bytes();
  for (size_t i = 0; tensor.type() == DataType::kBytes && i < tensor.size(); ++i)
    out.append(bytes_of(std::array{static_cast<uint32_t>(tensor.text(i).size())}))
        .append(tensor.text(i));
}

void write_outputs(std::span<const TensorSpec> specs, std::span<const Tensor> tensors,
                   const Wishes& wishes, Exchange& exchange) {
  std::vector<Wishes::Output> wanted = wishes.outputs;
  if (wanted.size() > specs.size()) throw Error("the model has only {} output(s)", specs.size());
  for (size_t i = 0; wishes.outputs.empty() && i < specs.size(); ++i)
    wanted.push_back({specs[i].name, wishes.all_binary});

  Reply& reply = exchange.reply;
  std::string& out = reply.body;
  // The name is the one in the URL, which has been checked.
  const std::string_view name =
      std::string_view(exchange.request.target).substr(std::string_view("/v2/models/").size());
  out = fmt::format(R"({{"model_name":"{}","model_version":"{}",)", name.substr(0, name.find('/')),
                    reply.version);
  if (!wishes.id.empty()) {
    write_json_text(wishes.id, out.append(R"("id":)"));
    out += ',';
  }
  out += R"("outputs":[)";
  std::string binary;
  bool has_binary = false;
  for (const Wishes::Output& output : wanted) {
    const auto spec = std::ranges::find(specs, output.name, &TensorSpec::name);
    if (spec == specs.end()) throw Error("the model has no output {}", quote(output.name));
    const Tensor& tensor = tensors[spec - specs.begin()];
    write_json_text(output.name, out.append(out.ends_with('[') ? "" : ",").append(R"({"name":)"));
    out += fmt::format(R"(,"datatype":"{}","shape":[{}],)", name_of(tensor.type()),
                       fmt::join(tensor.shape, ","));
    if (const size_t before = binary.size(); output.is_binary) {
      has_binary = true;
      write_binary(tensor, binary);
      out += fmt::format(R"("parameters":{{"binary_data_size":{}}})", binary.size() - before);
    } else {
      write_flat_json(tensor, out.append(R"("data":)"));
    }
    out += '}';
  }
  out += "]}";
  reply.content_type = has_binary ? "application/octet-stream" : kJson;
  if (has_binary) reply.json_length = out.size();
  out += binary;
}

void write(const Signature& signature, const Call& call, const Wishes& wishes, Exchange& exchange) {
  write_outputs(signature.outputs(), call.outputs, wishes, exchange);
}

// In JSON, which is what scripts most often read and write, unless npy is known to do.
void relay(const Handler& handler, Exchange& exchange) {
  std::vector<TensorSpec> specs;
  std::vector<Tensor> tensors;
  Wishes wishes;
  read_request(exchange.request, wishes, [&](std::string_view name, DataType type) {
    return std::pair(&tensors.emplace_back(type), &specs.emplace_back(std::string(name)));
  });
  if (tensors.empty()) throw Error("the request has no inputs");
  std::string body;
  const bool keeps_type =
      handler.traits().reads_npy && tensors.size() == 1 && tensors[0].type() != DataType::kBytes;
  keeps_type ? write_npy(tensors[0], body) : write_json_columns(specs, tensors, body);
  Message answer = handler.invoke(body, keeps_type ? "application/x-npy" : kJson, kJson);
  json_reader::read_predictions(answer.body, specs, tensors);
  write_outputs(specs, tensors, wishes, exchange);
}

nlohmann::json describe(const std::vector<TensorSpec>& specs) {
  auto tensors = nlohmann::json::array();
  for (const TensorSpec& spec : specs) {
    tensors.push_back(
        {{"name", spec.name}, {"datatype", name_of(spec.type)}, {"shape", spec.shape}});
    if (spec.is_optional) tensors.back()["parameters"]["optional"] = true;
    if (!spec.classes.empty()) tensors.back()["parameters"]["classes"] = spec.classes;
  }
  return tensors;
}

}  // namespace

const Protocol kOpenInference{"open_inference", read, write, relay};

nlohmann::json open_inference_metadata(const Signature* signature) {
  const std::vector<TensorSpec> none;
  return {{"inputs", describe(signature != nullptr ? signature->inputs() : none)},
          {"outputs", describe(signature != nullptr ? signature->outputs() : none)}};
}

}  // namespace fitmill::serve
