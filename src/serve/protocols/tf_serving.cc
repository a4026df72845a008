// TensorFlow Serving's REST API: predict, classify, regress and metadata.

#include "fitmill/runtimes/bodies.h"
#include "runtimes/json_reader.h"
#include "serve/protocols/protocol.h"

namespace fitmill::serve {
namespace {

using nlohmann::json;

void read(Exchange& exchange, InputBuilder& builder, Wishes& wishes) {
  wishes.by_columns =
      json_reader::read_body(exchange.request.body, builder) == json_reader::Layout::kColumns;
}

// The one output that holds scores.
size_t scores_of(const Signature& signature) {
  const auto& outputs = signature.outputs();
  if (std::ranges::count_if(outputs, is_floating, &TensorSpec::type) != 1)
    throw Error("classify and regress need a model with one output of scores")
        .with_hint("use :predict");
  return std::ranges::find_if(outputs, is_floating, &TensorSpec::type) - outputs.begin();
}

void write_classes(const TensorSpec& spec, const Tensor& scores, Range items, std::string& out) {
  const auto write_pair = [&](size_t number, float score) {
    out += number == 0 ? "[[" : ",[";
    write_json_text(spec.classes.empty() ? std::to_string(number) : spec.classes[number], out);
    out += fmt::format(",{}]", score);
  };
  if (spec.classes.size() == 2 && items.size() == 1) {
    write_pair(0, 1 - scores.number(items.begin));
    write_pair(1, scores.number(items.begin));
  } else if (items.size() > 1) {
    for (size_t i = 0; i < items.size(); ++i) write_pair(i, scores.number(items.begin + i));
  } else {
    throw Error("this model has no classes").with_hint("use :regress or :predict");
  }
  out += ']';
}

std::string results_of(const Signature& signature, const Call& call, Verb verb) {
  const size_t output = scores_of(signature);
  const Tensor& scores = call.outputs[output];
  std::string out = "[";
  for (size_t row = 0; row < call.rows; ++row) {
    if (row > 0) out += ',';
    const Range items = row_of(scores, call.rows, row);
    if (verb == Verb::kRegress && items.size() != 1)
      throw Error("this model gives {} values for a row", items.size())
          .with_hint("use :classify or :predict");
    verb == Verb::kRegress ? scores.spell(items.begin, out)
                           : write_classes(signature.outputs()[output], scores, items, out);
  }
  return out + ']';
}

void finish(Reply& reply) {
  reply.content_type = kJson;
  reply.body.append(R"(,"model_version":")")
      .append(fmt::format_int(reply.version).c_str())
      .append("\"}\n");
}

void write(const Signature& signature, const Call& call, const Wishes& wishes, Exchange& exchange) {
  std::string& out = exchange.reply.body;
  if (exchange.verb == Verb::kClassify || exchange.verb == Verb::kRegress) {
    // TensorFlow Serving documents the first key, and writes the second.
    out =
        fmt::format(R"({{"result":{0},"results":{0})", results_of(signature, call, exchange.verb));
  } else if (wishes.by_columns) {
    out += R"({"outputs":)";
    write_json_columns(signature.outputs(), call.outputs, out);
  } else {
    out += R"({"predictions":[)";
    write_json_rows(signature.outputs(), call, ',', out);
    out += ']';
  }
  finish(exchange.reply);
}

void relay(const Handler& handler, Exchange& exchange) {
  if (exchange.verb != Verb::kPredict)
    throw Error("a script cannot classify or regress").with_hint("use :predict");
  std::string& body = exchange.request.body;
  std::string_view given;
  const char* key = nullptr;
  json_reader::parse(body, {0, body.size()}, [&](json_reader::Value root) {
    for (simdjson::ondemand::field field : root.get_object()) {
      if (field.escaped_key() == "context")
        throw Error("a script takes no context").with_hint("send it to /invocations");
      if (field.escaped_key() != "instances" && field.escaped_key() != "inputs") continue;
      key = field.escaped_key() == "inputs" ? "outputs" : "predictions";
      given = field.value().raw_json().value();
    }
  });
  if (key == nullptr) throw Error("the request has no instances or inputs");
  const Message answer =
      handler.invoke(handler.traits().speaks_tf_serving ? body : given, kJson, kJson);
  const std::string_view text = trim(answer.body);
  if (!answer.content_type.starts_with(kJson) || text.empty())
    throw Refusal(406, Error("the script does not answer in JSON").with_hint("use /invocations"));
  const bool is_wrapped = text.starts_with(fmt::format(R"({{"{}")", key));
  exchange.reply.body =
      is_wrapped ? text.substr(0, text.size() - 1) : fmt::format(R"({{"{}":{})", key, text);
  finish(exchange.reply);
}

json describe(const std::vector<TensorSpec>& specs) {
  constexpr std::array kTypes{"BOOL",  "UINT8", "UINT16", "UINT32", "UINT64", "INT8",  "INT16",
                              "INT32", "INT64", "HALF",   "FLOAT",  "DOUBLE", "STRING"};
  json tensors = json::object();
  for (const TensorSpec& spec : specs) {
    json dimensions = json::array();
    for (const int64_t size : spec.shape)
      dimensions.push_back({{"size", std::to_string(size)}, {"name", ""}});
    tensors[spec.name] = {
        {"dtype", fmt::format("DT_{}", kTypes.at(static_cast<size_t>(spec.type)))},
        {"tensor_shape", {{"dim", dimensions}, {"unknown_rank", false}}},
        {"name", spec.name + ":0"}};
  }
  return tensors;
}

}  // namespace

const Protocol kTfServing{"tf_serving", read, write, relay};

json tf_serving_metadata(const Signature* signature) {
  const std::vector<TensorSpec> none;
  json metadata;
  metadata["signature_def"]["signature_def"]["serving_default"] = {
      {"inputs", describe(signature != nullptr ? signature->inputs() : none)},
      {"outputs", describe(signature != nullptr ? signature->outputs() : none)},
      {"method_name", "tensorflow/serving/predict"}};
  return metadata;
}

}  // namespace fitmill::serve
