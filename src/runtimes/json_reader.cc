#include "runtimes/json_reader.h"

namespace fitmill::json_reader {
namespace {

constexpr size_t kDeepest = 8;

// A parser keeps several times the memory of the largest text that it has read.
constexpr size_t kLargestKept = size_t{1} << 20;

std::string_view key_of(auto& field) {
  const std::string_view key = field.escaped_key();
  return !key.contains('\\') ? key : field.unescaped_key().value();
}

// Numbers stay as they were written, so that they are encoded just as in a file.
std::string_view scalar_text(std::string_view token, const TensorSpec& spec) {
  token = trim(token);
  if (!token.empty() && std::ranges::all_of(token, is_digit)) return token;
  if (token == "null" || token == "NaN") return "";
  if (token == "true" || token == "false") return spec.booleans[token == "true" ? 1 : 0];
  if (!fitmill::parse<double>(token)) throw Error("{} is not a JSON value", quote(token));
  return token;
}

void read_field(Value value, size_t input, Tensor& tensor, size_t depth,
                const InputBuilder& builder) try {
  read_values(value, builder.signature().inputs()[input], tensor, depth);
} catch (const Error& error) {
  throw builder.locate(error, input);
}

// Calls `visit(input, value)` for the members that name an input. Others are passed over, as a
// file's columns are.
void for_each_input(Object object, const Signature& signature, const auto& visit) {
  // Clients send fields in one order, so the input at this place last time is a good guess.
  thread_local std::array<uint16_t, 256> guesses{};
  uint8_t place = 0;
  for (auto field : object) {
    const std::string_view key = key_of(field);
    uint16_t& guess = guesses[place++];
    const bool is_right =
        guess < signature.inputs().size() && signature.inputs()[guess].name == key;
    if (const auto input = is_right ? guess : signature.find(key)) {
      guess = *input;
      visit(*input, field.value().value_unsafe());
    }
  }
}

[[gnu::flatten]] void read_row(Value row, InputBuilder& builder) {
  const Signature& signature = builder.signature();
  const auto read = [&](size_t input, Value value) {
    read_field(value, input, builder.in_row(input), 1, builder);
  };
  if (lead_of(row) == '{') {
    for_each_input(row.get_object(), signature, read);
  } else if (signature.has_one_tensor()) {
    read(0, row);
  } else {
    Tensor values(DataType::kBytes);
    read_values(row, builder.unnamed_spec(), values);
    return builder.add_unnamed_row(values, {0, values.size()});
  }
  builder.end_row();
}

void read_rows(Value rows, InputBuilder& builder) {
  if (lead_of(rows) != '[') throw Error("expected a list of rows");
  builder.expect_rows();
  for (auto row : rows.get_array()) read_row(row.value(), builder);
}

// Whether an object with no envelope round it has a list of rows for some input.
bool has_rows(Object& object, const Signature& signature) {
  bool has_any = false;
  for_each_input(object, signature, [&](size_t input, Value value) {
    const std::string_view token = value.raw_json_token();
    has_any |= token[0] == '[' &&
               (!signature.inputs()[input].has_lists || *std::to_address(token.end()) == '[');
  });
  object.reset().value();
  return has_any;
}

// In a single row, a list is a cell rather than rows.
size_t depth_in(bool is_one_row, const InputBuilder& builder, size_t input) {
  return is_one_row && builder.signature().inputs()[input].has_lists ? 1 : 0;
}

void read_columns(Object columns, bool is_one_row, InputBuilder& builder) {
  for_each_input(columns, builder.signature(), [&](size_t input, Value value) {
    read_field(value, input, builder.whole(input), depth_in(is_one_row, builder, input), builder);
  });
}

// A list that may be rows, or the values of a single row.
void read_list(Value list, InputBuilder& builder) {
  const std::string_view token = list.raw_json_token();
  // The body ends in a closing bracket, so this is within it.
  const char first = token[0] == '[' ? *std::to_address(token.end()) : '\0';
  if (first == '{' || first == ']' || (first == '[' && !builder.signature().has_one_tensor()))
    return read_rows(list, builder);
  if (builder.signature().has_one_tensor())
    return read_field(list, 0, builder.whole(0), 0, builder);
  Tensor values(DataType::kBytes);
  read_values(list, builder.unnamed_spec(), values);
  builder.add_unnamed(values);
}

Layout read_object(Object object, InputBuilder& builder) {
  std::string_view main;
  bool has_context = false;
  for (simdjson::ondemand::field field : object) {
    const std::string_view key = field.escaped_key();
    if (key != "instances" && key != "candidates" && key != "examples" && key != "inputs" &&
        key != "context")
      continue;
    // A model may have an input of such a name.
    const char lead = lead_of(field.value());
    if (builder.signature().find(key) &&
        (key == "context" ? lead != '{'
                          : !builder.signature().has_one_tensor() && lead != '[' && lead != '{'))
      continue;
    has_context |= key == "context";
    if (key == "context") continue;
    if (!main.empty()) throw Error("the request has both {} and {}", quote(main), quote(key));
    main = key;
  }
  object.reset().value();
  if (main.empty()) {
    if (has_context) throw Error("the request has a context, but no candidates");
    const Signature& signature = builder.signature();
    read_columns(object,
                 std::ranges::any_of(signature.inputs(), &TensorSpec::has_lists) &&
                     !has_rows(object, signature),
                 builder);
    return Layout::kRows;
  }
  if (has_context) {
    for_each_input(
        object["context"].get_object(), builder.signature(), [&](size_t input, Value value) {
          read_field(value, input, builder.shared(input), depth_in(true, builder, input), builder);
        });
    object.reset().value();
  }
  // By iterating, which also reads to the object's end.
  for (simdjson::ondemand::field field : object) {
    if (field.escaped_key() != main) continue;
    Value value = field.value();
    if (lead_of(value) == '{') {
      read_columns(value.get_object(), /*is_one_row=*/false, builder);
    } else {
      has_context ? read_rows(value, builder) : read_list(value, builder);
    }
  }
  return main == "inputs" ? Layout::kColumns : Layout::kRows;
}

// Gives a tensor whose values were read as text the type that they all have.
void infer_type(Tensor& tensor) {
  bool is_whole = true;
  for (size_t i = 0; i < tensor.size(); ++i) {
    if (!tensor.text(i).empty() && !fitmill::parse<double>(tensor.text(i))) return;
    is_whole = is_whole && fitmill::parse<int64_t>(tensor.text(i));
  }
  Tensor numbers(is_whole ? DataType::kInt64 : DataType::kFp64);
  numbers.append(tensor, {0, tensor.size()});
  numbers.shape = tensor.shape;
  tensor = std::move(numbers);
}

}  // namespace

void parse(std::string& body, Range part, const std::function<void(Value)>& visit) try {
  thread_local simdjson::ondemand::parser kept;
  simdjson::ondemand::parser passing;
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  std::string_view text = std::string_view(body).substr(part.begin, part.size());
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text = trim(text);
  if (!text.starts_with('{') && !text.starts_with('['))
    throw Error("expected a JSON list or object, got {}", quote(text))
        .with_hint("for another format, set the content type");
  simdjson::ondemand::document document =
      (text.size() > kLargestKept ? passing : kept)
          .iterate(text, text.size() + simdjson::SIMDJSON_PADDING);
  visit(document.get_value());
  if (!document.at_end())
    throw Error("the JSON goes on after its end")
        .with_hint("send several lines as application/jsonlines");
} catch (const simdjson::simdjson_error& error) {
  throw Error("the JSON is not valid, or not of the form expected ({})", error.what());
}

void read_values(Value value, const TensorSpec& spec, Tensor& tensor, size_t depth) {
  const std::string_view token = value.raw_json_token();
  if (token[0] == '"') return tensor.add(value.get_string().value());
  if (token[0] == '{') throw Error("expected a value or a list, got an object");
  if (token[0] != '[') return tensor.add(scalar_text(token, spec));
  if (spec.has_lists && depth > 0) return tensor.add(value.raw_json().value());
  if (depth >= kDeepest) throw Error("its lists are nested over {} deep", kDeepest);
  if (tensor.shape.size() <= depth) tensor.shape.resize(depth + 1, -1);
  int64_t length = 0;
  for (auto item : value.get_array()) {
    if (depth == 0) tensor.shape[0] = ~length;
    read_values(item.value(), spec, tensor, depth + 1);
    ++length;
  }
  if (tensor.shape[depth] >= 0 && tensor.shape[depth] != length)
    throw Error("expected a list of {}, got {}", tensor.shape[depth], length);
  tensor.shape[depth] = length;
}

Layout read_body(std::string& body, InputBuilder& builder) {
  Layout layout = Layout::kRows;
  parse(body, {0, body.size()}, [&](Value root) {
    if (lead_of(root) == '[') return read_list(root, builder);
    layout = read_object(root.get_object(), builder);
  });
  return layout;
}

void read_lines(std::string& body, InputBuilder& builder) {
  builder.expect_rows();
  for (size_t start = 0; start < body.size();) {
    const size_t end = std::min(body.find('\n', start), body.size());
    if (!trim(std::string_view(body).substr(start, end - start)).empty())
      parse(body, {start, end}, [&](Value row) { read_row(row, builder); });
    start = end + 1;
  }
}

void read_predictions(std::string& body, std::vector<TensorSpec>& specs,
                      std::vector<Tensor>& tensors) {
  const auto tensor_named = [&](std::string_view name) -> Tensor& {
    const size_t place = std::ranges::find(specs, name, &TensorSpec::name) - specs.begin();
    if (place < specs.size()) return tensors[place];
    specs.push_back({std::string(name)});
    return tensors.emplace_back(DataType::kBytes);
  };
  const std::function<void(std::string_view, Value, size_t)> read = [&](std::string_view name,
                                                                        Value value, size_t depth) {
    if (const std::string_view token = value.raw_json_token();
        token[0] == '[' && *std::to_address(token.end()) == '{' && depth == 0) {
      for (auto row : value.get_array()) read(name, row.value(), 1);
    } else if (token[0] == '{' && name == "prediction" &&
               value.current_depth() <= static_cast<int>(kDeepest)) {
      for (simdjson::ondemand::field field : value.get_object()) {
        const std::string_view key = key_of(field);
        read(key == "predictions" || key == "outputs" ? name : key, field.value(), depth);
      }
    } else {
      Tensor& tensor = tensor_named(name);
      if (depth > 0 && tensor.shape.empty()) tensor.shape = {0};
      if (depth > 0) ++tensor.shape[0];
      read_values(value, {}, tensor, depth);
    }
  };
  specs.clear();
  tensors.clear();
  try {
    parse(body, {0, body.size()}, [&](Value root) { read("prediction", root, 0); });
    for (Tensor& tensor : tensors) {
      if (item_count(tensor.shape) != tensor.size()) throw Error("its lists differ in length");
      infer_type(tensor);
    }
  } catch (const Error& error) {
    throw Error("the script's answer is not tensors: {}", error.what()).as_failure();
  }
}

}  // namespace fitmill::json_reader
