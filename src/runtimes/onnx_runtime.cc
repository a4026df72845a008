#include "runtimes/onnx_runtime.h"

#include <dlfcn.h>

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <cmath>

#include "fitmill/base/file.h"

namespace fitmill {
namespace {

// In the order of DataType.
constexpr std::array kOnnxTypes{
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL,   ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16,  ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64,  ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,  ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING};

// The library is loaded when it is first needed, so that no other command waits for it.
Ort::Env& environment() {
  static Ort::Env& instance = *[] {
    void* const library = dlopen("libonnxruntime.so.1", RTLD_NOW);
    if (library == nullptr) throw Error("cannot load ONNX Runtime: {}", dlerror()).as_failure();
    Ort::InitApi(
        reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"))()->GetApi(
            ORT_API_VERSION));
    auto* const made = new Ort::Env(ORT_LOGGING_LEVEL_FATAL);
    made->DisableTelemetryEvents();
    return made;
  }();
  return instance;
}

Ort::Session open_session(const std::filesystem::path& file) {
  const Ort::Env& shared = environment();
  Ort::SessionOptions options;
  // Calls are spread over the cores instead.
  options.SetIntraOpNumThreads(1);
  return {shared, file.c_str(), options};
}

DataType type_of(ONNXTensorElementDataType type) {
  const auto* const found = std::ranges::find(kOnnxTypes, type);
  if (found == kOnnxTypes.end())
    throw Error("it has a tensor of ONNX's type {}, which is not served", fmt::underlying(type));
  return static_cast<DataType>(found - kOnnxTypes.begin());
}

TensorSpec spec_of(const std::string& name, const Ort::TypeInfo& info, bool is_output) {
  // scikit-learn's classifiers give each row a map from class to probability.
  if (is_output && info.GetONNXType() == ONNX_TYPE_SEQUENCE &&
      info.GetSequenceTypeInfo().GetSequenceElementType().GetONNXType() == ONNX_TYPE_MAP)
    return {name, DataType::kFp32, {-1, -1}};
  if (info.GetONNXType() != ONNX_TYPE_TENSOR) throw Error("{} is not a tensor", quote(name));
  const auto tensor = info.GetTensorTypeAndShapeInfo();
  return {name, type_of(tensor.GetElementType()), tensor.GetShape()};
}

Signature signature_of(const Ort::Session& session) {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  for (const std::string& name : session.GetInputNames())
    inputs.push_back(spec_of(name, session.GetInputTypeInfo(inputs.size()), false));
  for (const std::string& name : session.GetOutputNames())
    outputs.push_back(spec_of(name, session.GetOutputTypeInfo(outputs.size()), true));
  if (inputs.empty()) throw Error("it has no input");
  return {Signature::Kind::kTensors, std::move(inputs), std::move(outputs)};
}

Ort::Value view_of(const Tensor& tensor) {
  const Shape& shape = tensor.shape;
  const auto type = kOnnxTypes.at(static_cast<size_t>(tensor.type()));
  if (tensor.type() != DataType::kBytes) {
    static const auto kMemory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeCPU);
    return Ort::Value::CreateTensor(kMemory, const_cast<char*>(tensor.bytes().data()),
                                    tensor.bytes().size(), shape.data(), shape.size(), type);
  }
  Ort::Value value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                              shape.size(), type);
  for (size_t i = 0; i < tensor.size(); ++i)
    std::ranges::copy(tensor.text(i),
                      value.GetResizedStringTensorElementBuffer(i, tensor.text(i).size()));
  return value;
}

void append_value(const Ort::Value& value, Tensor& tensor) {
  if (!value.IsTensor()) {
    const Ort::AllocatorWithDefaultOptions allocator;
    const int64_t rows = value.GetCount();
    for (int row = 0; row < rows; ++row)
      append_value(value.GetValue(row, allocator).GetValue(1, allocator), tensor);
    tensor.shape = {rows, static_cast<int64_t>(tensor.size()) / std::max<int64_t>(rows, 1)};
    return;
  }
  const auto info = value.GetTensorTypeAndShapeInfo();
  tensor.shape = info.GetShape();
  if (tensor.type() == DataType::kBytes) {
    for (size_t i = 0; i < info.GetElementCount(); ++i) tensor.add(value.GetStringTensorElement(i));
  } else if (const std::span<char> room = tensor.extend(info.GetElementCount()); !room.empty()) {
    std::memcpy(room.data(), value.GetTensorRawData(), room.size());
  }
}

void reset_like(std::span<const TensorSpec> specs, std::vector<Tensor>& tensors) {
  tensors.resize(specs.size());
  for (size_t i = 0; i < specs.size(); ++i) tensors[i].reset(specs[i].type);
}

// Adds some of the `count` rows that each of `from` has. Throws unless each has that many.
void append_rows(std::span<const Tensor> from, size_t count, Range rows, std::span<Tensor> to) {
  for (size_t i = 0; i < from.size(); ++i) {
    Shape shape = from[i].shape;
    if (shape.empty() || std::cmp_not_equal(shape[0], count) ||
        (!to[i].shape.empty() &&
         !std::ranges::equal(std::span(shape).subspan(1), std::span(to[i].shape).subspan(1))))
      throw Error("the tensors do not have rows of one shape");
    const size_t width = from[i].size() / count;
    to[i].append(from[i], {rows.begin * width, rows.end * width});
    shape[0] = rows.size() + (to[i].shape.empty() ? 0 : to[i].shape[0]);
    to[i].shape = shape;
  }
}

class OnnxRuntime final : public Runtime {
 public:
  explicit OnnxRuntime(const std::filesystem::path& file)
      : session_(open_session(file)), signature_(signature_of(session_)) {
    for (const TensorSpec& input : signature_.inputs()) input_names_.push_back(input.name.c_str());
    for (const TensorSpec& output : signature_.outputs())
      output_names_.push_back(output.name.c_str());
    takes_one_row_ = std::ranges::all_of(signature_.inputs(), [](const TensorSpec& input) {
      return !input.shape.empty() && input.shape[0] == 1;
    });
    if (!takes_one_row_) has_independent_rows_ = rows_seem_independent();
  }

  [[nodiscard]] std::string_view platform() const override { return "onnx_onnxv1"; }
  [[nodiscard]] const Signature& signature() const override { return signature_; }
  [[nodiscard]] bool is_quick() const override { return false; }
  [[nodiscard]] bool gains_from_batches() const override { return has_independent_rows_ == true; }
  [[nodiscard]] bool mixes_rows() const override { return has_independent_rows_ == false; }

  void predict(std::span<Call* const> calls) const override {
    try {
      if (calls.size() > 1 && gains_from_batches()) return run_together(calls);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): alone, the culprit shows.
    }
    for (Call* const call : calls) {
      try {
        run_alone(*call);
      } catch (...) {
        call->failure = std::current_exception();
      }
    }
  }

 private:
  void run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs) const try {
    std::vector<Ort::Value> values;
    values.reserve(inputs.size());
    for (const Tensor& input : inputs) values.push_back(view_of(input));
    const auto results = session_.Run(Ort::RunOptions(), input_names_.data(), values.data(),
                                      values.size(), output_names_.data(), output_names_.size());
    reset_like(signature_.outputs(), outputs);
    for (size_t i = 0; i < results.size(); ++i) append_value(results[i], outputs[i]);
  } catch (const Ort::Exception& error) {
    const Error failure("ONNX Runtime: {}", printable(error.what()));
    throw error.GetOrtErrorCode() == ORT_INVALID_ARGUMENT ? failure : Error(failure).as_failure();
  }

  void run_by_row(Call& call) const {
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    reset_like(signature_.outputs(), call.outputs);
    for (size_t row = 0; row < call.rows; ++row) {
      reset_like(signature_.inputs(), inputs);
      append_rows(call.inputs, call.rows, {row, row + 1}, inputs);
      run(inputs, outputs);
      append_rows(outputs, 1, {0, 1}, call.outputs);
    }
  }

  void run_alone(Call& call) const {
    if (call.rows > 0)
      return takes_one_row_ && call.rows > 1 ? run_by_row(call) : run(call.inputs, call.outputs);
    reset_like(signature_.outputs(), call.outputs);
    for (Tensor& output : call.outputs) output.shape = {0};
  }

  void run_together(std::span<Call* const> calls) const {
    Call all;
    reset_like(signature_.inputs(), all.inputs);
    for (const Call* const call : calls) {
      if (call->rows == 0) throw Error("a call has no rows");
      append_rows(call->inputs, call->rows, {0, call->rows}, all.inputs);
      all.rows += call->rows;
    }
    run(all.inputs, all.outputs);
    for (size_t first = 0; Call* const call : calls) {
      reset_like(signature_.outputs(), call->outputs);
      append_rows(all.outputs, all.rows, {first, first + call->rows}, call->outputs);
      first += call->rows;
    }
  }

  // A model may mix its rows, as a ranker with a softmax over candidates does, and must then never
  // get two requests at once. Made-up rows have to score the same together as apart.
  [[nodiscard]] std::optional<bool> rows_seem_independent() const try {
    Call together{.rows = 3};
    reset_like(signature_.inputs(), together.inputs);
    for (size_t i = 0; i < together.inputs.size(); ++i) {
      const TensorSpec& spec = signature_.inputs()[i];
      const auto width = spec.row_size();
      if (spec.shape.empty() || !width) return std::nullopt;
      together.inputs[i].shape = spec.shape;
      together.inputs[i].shape[0] = together.rows;
      for (size_t item = 0; item < together.rows * *width; ++item) {
        const size_t row = item / *width;
        together.inputs[i].add(is_floating(spec.type)
                                   ? fmt::to_string(std::sin(item + row + i + 1.0))
                                   : fmt::to_string(row % 2));
      }
    }
    Call apart = together;
    run(together.inputs, together.outputs);
    run_by_row(apart);
    return std::ranges::equal(
        together.outputs, apart.outputs, [](const Tensor& a, const Tensor& b) {
          for (size_t i = 0; a.shape == b.shape && i < a.size(); ++i) {
            if (a.type() == DataType::kBytes ? a.text(i) != b.text(i)
                                             : !(std::abs(a.number(i) - b.number(i)) <=
                                                 1e-5 * (1e-2 + std::abs(a.number(i)))))
              return false;
          }
          return a.shape == b.shape;
        });
  } catch (const Error&) {
    return std::nullopt;
  }

  mutable Ort::Session session_;
  Signature signature_;
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
  /// As models do that were exported with no free dimension.
  bool takes_one_row_ = false;
  /// Nothing if that could not be tried.
  std::optional<bool> has_independent_rows_;
};

}  // namespace

std::unique_ptr<Runtime> load_onnx(const std::filesystem::path& file) try {
  return std::make_unique<OnnxRuntime>(file);
} catch (const Ort::Exception& error) {
  throw Error(Location{file}, "cannot load the model: {}", printable(error.what()));
} catch (const Error& error) {
  throw error.at({file});
}

}  // namespace fitmill
