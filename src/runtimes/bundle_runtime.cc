#include "runtimes/bundle_runtime.h"

#include <deque>
#include <mutex>
#include <thread>

#include "data/text/libsvm.h"
#include "fitmill/models/network.h"
#include "runtimes/bundle_signature.h"

namespace fitmill {
namespace {

// Enough to keep the matrix products efficient, and few enough to stay in the cache.
constexpr size_t kRowsAtOnce = 512;

// What a thread keeps from one batch to the next.
struct Scratch {
  RawRows raw;
  ChunkText text;
  /// Each holds some rows of one call.
  std::deque<Batch> parts;
  std::vector<Call*> owners;
  std::vector<RowRef> rows;
  Batch joined;
  Input input;
  std::vector<float> predictions;
  std::vector<uint64_t> missing;
  std::vector<uint64_t> unseen;
  uint64_t counted = 0;
};

class BundleRuntime final : public Runtime {
 public:
  explicit BundleRuntime(Predictor model)
      : model_(std::move(model)),
        signature_(signature_of(model_)),
        libsvm_("label", {}, model_.encoder().encoding().schema.names_fields),
        missing_(model_.encoder().encoding().features.size()),
        unseen_(model_.encoder().layout().field_names.size()) {}

  [[nodiscard]] std::string_view platform() const override { return "fitmill"; }
  [[nodiscard]] const Signature& signature() const override { return signature_; }
  [[nodiscard]] bool is_quick() const override { return true; }
  [[nodiscard]] bool gains_from_batches() const override { return true; }

  void predict(std::span<Call* const> calls) const override {
    thread_local Scratch scratch;
    scratch.missing.assign(missing_.size(), 0);
    scratch.unseen.assign(unseen_.size(), 0);
    scratch.counted = 0;
    for (Call* const call : calls) {
      prepare_outputs(*call);
      try {
        for (size_t first = 0; first < call->rows; first += kRowsAtOnce) {
          encode(*call, {first, std::min(call->rows, first + kRowsAtOnce)}, scratch);
          if (scratch.rows.size() >= kRowsAtOnce) score_parts(scratch);
        }
      } catch (...) {
        call->failure = std::current_exception();
      }
    }
    score_parts(scratch);
    const std::scoped_lock lock(mutex_);
    rows_ += scratch.counted;
    std::ranges::transform(missing_, scratch.missing, missing_.begin(), std::plus());
    std::ranges::transform(unseen_, scratch.unseen, unseen_.begin(), std::plus());
  }

  [[nodiscard]] std::vector<FeatureHealth> health() const override {
    const std::scoped_lock lock(mutex_);
    const auto& validation = model_.run().validation;
    std::vector<FeatureHealth> all;
    for (const Feature& feature : model_.encoder().encoding().features) {
      const size_t index = all.size();
      FeatureHealth& one = all.emplace_back(feature.name, rows_, missing_[index]);
      one.missing_in_training = feature.missing_rate;
      if (feature.has_open_values()) one.unseen = unseen_[model_.encoder().field_of(index)];
      if (validation && validation->unseen.contains(feature.name))
        one.unseen_in_training = validation->unseen.at(feature.name);
    }
    return all;
  }

 private:
  void prepare_outputs(Call& call) const {
    call.outputs.resize(signature_.outputs().size());
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      call.outputs[i].reset(DataType::kFp32);
      call.outputs[i].shape = signature_.outputs()[i].shape;
      call.outputs[i].shape[0] = call.rows;
    }
  }

  static void view_cells(const Call& call, Range some, Scratch& scratch) {
    for (const Tensor& cells : call.inputs) {
      scratch.raw.columns.push_back(cells.size() == 1 ? cells.texts().column(0, 0)
                                                      : cells.texts().column(some.begin, 1));
    }
  }

  void count_missing(const RawRows& raw, Scratch& scratch) const {
    const Encoding& encoding = model_.encoder().encoding();
    for (size_t input = 0; input < raw.columns.size(); ++input) {
      const TextColumn& cells = raw.columns[input];
      const size_t weight = cells.stride == 0 ? raw.count : 1;
      for (size_t row = 0; row < raw.count; row += weight) {
        const std::string_view cell = cells[row];
        if (cell.empty() || (!encoding.features[input].has_open_values() &&
                             (model_.encoder().has_numeric_nulls() || !is_digit(cell.back())) &&
                             is_null(canonical(cell), encoding.null_values)))
          scratch.missing[input] += weight;
      }
    }
  }

  void view_libsvm(const Tensor& lines, Range some, Scratch& scratch) const {
    scratch.text.raw.clear();
    for (size_t row = some.begin; row < some.end; ++row) {
      const std::string_view line = trim(lines.text(row));
      if (line.contains('\n')) throw Error("row {}: expected one line", row);
      // A row with no entry would count as no row.
      scratch.text.raw.add(libsvm_.is_blank(line) ? "0" : line);
    }
    libsvm_.parse("request", {.first_line = some.begin + 1}, scratch.text, {}, scratch.raw);
  }

  void encode(Call& call, Range some, Scratch& scratch) const {
    RawRows& raw = scratch.raw;
    raw.count = some.size();
    raw.columns.clear();
    raw.locate = [first = some.begin](size_t row) {
      return Location{fmt::format("row {}", first + row)};
    };
    if (signature_.kind() == Signature::Kind::kCells) {
      view_cells(call, some, scratch);
    } else if (signature_.kind() == Signature::Kind::kLibsvm) {
      view_libsvm(call.inputs[0], some, scratch);
    } else {
      const size_t width = model_.encoder().layout().numbers;
      raw.dense = call.inputs[0].floats().subspan(some.begin * width, some.size() * width);
    }
    if (scratch.parts.size() == scratch.owners.size()) scratch.parts.emplace_back();
    Batch& part = scratch.parts[scratch.owners.size()];
    model_.encoder().encode(raw, part);
    count_missing(raw, scratch);
    scratch.owners.push_back(&call);
    for (size_t row = 0; row < part.rows; ++row) scratch.rows.push_back({&part, row});
  }

  // Scores some of the parts as one batch, and hands each call its predictions.
  void score(const Batch& batch, Range parts, Scratch& scratch) const {
    model_.network().score(batch, scratch.input, scratch.predictions);
    scratch.input.count_unseen(scratch.unseen);
    scratch.counted += batch.rows;
    const float* next = scratch.predictions.data();
    for (size_t part = parts.begin; part < parts.end; ++part) {
      for (size_t row = 0; row < scratch.parts[part].rows; ++row) {
        for (Tensor& output : scratch.owners[part]->outputs) {
          const size_t width = output.shape.size() > 1 ? output.shape[1] : 1;
          std::memcpy(output.extend(width).data(), next, width * sizeof(float));
          next += width;
        }
      }
    }
  }

  void score_parts(Scratch& scratch) const {
    const size_t count = scratch.owners.size();
    bool is_done = false;
    try {
      if (count > 1) {
        gather(model_.encoder().layout(), scratch.rows, scratch.joined);
        score(scratch.joined, {0, count}, scratch);
        is_done = true;
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): alone, the culprit shows.
    }
    for (size_t part = 0; part < count && !is_done; ++part) {
      try {
        score(scratch.parts[part], {part, part + 1}, scratch);
      } catch (...) {
        scratch.owners[part]->failure = std::current_exception();
      }
    }
    scratch.owners.clear();
    scratch.rows.clear();
  }

  Predictor model_;
  Signature signature_;
  LibsvmFormat libsvm_;
  mutable std::mutex mutex_;
  mutable uint64_t rows_ = 0;
  /// By feature, and by field.
  mutable std::vector<uint64_t> missing_;
  mutable std::vector<uint64_t> unseen_;
};

}  // namespace

std::unique_ptr<Runtime> load_bundle(const ModelSource& source) {
  Predictor model(source.path, source.plugin.empty() ? ModelFn() : load_plugin(source.plugin),
                  source.device.empty() ? "cpu" : source.device);
  if (!model.run().finished && !source.allow_unfinished) {
    throw Error("this model is unfinished: {}", kWhyUnfinished)
        .with_hint("to serve it all the same, add --allow-unfinished");
  }
  // This also brings every page in, so that no request waits for the disk. The pauses leave the
  // core to the version that is answering meanwhile.
  (void)model.checked_weights_name(
      [] { std::this_thread::sleep_for(std::chrono::microseconds(300)); });
  return std::make_unique<BundleRuntime>(std::move(model));
}

}  // namespace fitmill
