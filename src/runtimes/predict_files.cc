#include "fitmill/runtimes/predict_files.h"

#include "data/arrays/array_file.h"
#include "fitmill/base/file.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/signals.h"
#include "fitmill/data/accounts.h"
#include "fitmill/data/chunk_reader.h"
#include "fitmill/runtimes/bodies.h"
#include "runtimes/json_reader.h"

namespace fitmill {
namespace {

// Scores the chunks of a source one at a time, on any thread.
class ChunkPredictor {
 public:
  ChunkPredictor(const LoadedModel& model, const Source& source, const FileScoring& options)
      : model_(model), schema_(source.schema()), options_(options) {
    const Schema& schema = schema_;
    if (schema.is_sparse) throw Error("only Fitmill's own models read libsvm files");
    if (options.content_type != "text/csv" && options.content_type != "application/json")
      throw Error("a script gets rows as text/csv or application/json, not {}",
                  quote(options.content_type));
    if (!schema.is_table()) {
      find_arrays(source);
      return;
    }
    const auto* const runtime = std::get_if<0>(&model);
    for (const std::string& column : schema.columns) {
      const auto input = runtime != nullptr ? (*runtime)->signature().find(column) : std::nullopt;
      if (input) named_inputs_.push_back(*input);
      if (input) named_.push_back(column);
      if (!NameIndex(options.data.label).find(column) && !NameIndex(options.keep).find(column))
        columns_.push_back(column);
    }
    if (!named_.empty()) columns_ = named_;
  }

  /// What `predict` needs read: the model's columns, and then those to keep.
  [[nodiscard]] std::vector<std::string> columns_to_read() const {
    std::vector<std::string> all = columns_;
    all.insert(all.end(), options_.keep.begin(), options_.keep.end());
    return all;
  }

  struct Result {
    /// The model's, which come after those that are kept.
    std::vector<OutputColumn> columns;
    TextTable cells;
  };

  [[nodiscard]] Result predict(const Chunk& chunk, const RawRows& rows) const {
    Call call{.rows = rows.count};
    std::vector<TensorSpec> specs;
    if (const auto* const runtime = std::get_if<0>(&model_)) {
      run(**runtime, chunk, rows, call);
      specs = (*runtime)->signature().outputs();
    } else {
      Message answer = ask(*std::get<1>(model_), chunk, rows);
      json_reader::read_predictions(answer.body, specs, call.outputs);
    }
    Result result;
    for (size_t i = 0; i < specs.size(); ++i) {
      const size_t width = row_of(call.outputs[i], rows.count, 0).size();
      for (size_t place = 0; place < width; ++place)
        result.columns.push_back(
            {width == 1 ? specs[i].name : fmt::format("{}_{}", specs[i].name, place),
             type_of(call.outputs[i])});
    }
    if (result.columns.empty()) throw Error("the model gave no prediction").as_failure();
    std::string text;
    for (size_t row = 0; row < rows.count; ++row) {
      for (const TextColumn& kept : std::span(rows.columns).subspan(columns_.size()))
        result.cells.add(kept[row]);
      for (const Tensor& output : call.outputs) {
        const Range items = row_of(output, rows.count, row);
        for (size_t item = items.begin; item < items.end; ++item) {
          text.clear();
          output.type() == DataType::kBytes ? (void)text.assign(output.text(item))
                                            : output.spell(item, text);
          result.cells.add(text);
        }
      }
    }
    return result;
  }

 private:
  // A script's answer has no types, and numbers that are whole in one may not be in the next.
  [[nodiscard]] CellType type_of(const Tensor& output) const {
    if (output.type() == DataType::kBytes) return CellType::kText;
    if (output.type() == DataType::kFp32) return CellType::kFloat;
    if (output.type() == DataType::kBool) return CellType::kText;
    return output.type() == DataType::kInt64 && model_.index() == 0 ? CellType::kInteger
                                                                    : CellType::kReal;
  }

  // A source reads arrays as floats, and these models must get every digit.
  void find_arrays(const Source& source) {
    for (const Chunk& chunk : source.chunks()) {
      if (arrays_.contains(chunk.file)) continue;
      uint64_t checksum = 0;
      std::vector<Array> fitting = load_arrays(source.files()[chunk.file], options_.data, checksum);
      std::erase_if(fitting, [&](const Array& array) {
        return array.width() != size_of(schema_.shape) ||
               (!options_.data.array.empty() && array.name() != options_.data.array);
      });
      if (fitting.size() != 1)
        throw Error(Location{source.files()[chunk.file].path},
                    "it is not clear which array to score")
            .with_hint("name it in data.array");
      arrays_.emplace(chunk.file, std::move(fitting[0]));
    }
  }

  [[nodiscard]] Tensor arrays_of(const Chunk& chunk, const RawRows& rows) const {
    const Array& array = arrays_.at(chunk.file);
    Tensor values(array.type()[0] == 'f' ? DataType::kFp64 : DataType::kInt64);
    if (array.type() == "f4") {
      values.reset(DataType::kFp32);
      std::ranges::copy(bytes_of(rows.dense), values.extend(rows.dense.size()).begin());
    }
    for (size_t i = values.size(); i < rows.dense.size(); ++i)
      values.add(array.spell(chunk.offset + i / array.width(), i % array.width()));
    values.shape = array.shape();
    values.shape.insert(values.shape.begin(), rows.count);
    return values;
  }

  void run(const Runtime& runtime, const Chunk& chunk, const RawRows& rows, Call& call) const {
    InputBuilder builder(runtime.signature(), call);
    if (!schema_.is_table()) builder.add_unnamed(arrays_of(chunk, rows));
    Tensor values;
    for (size_t row = 0; row < rows.count && schema_.is_table(); ++row) {
      values.reset(DataType::kBytes);
      for (size_t i = 0; i < columns_.size(); ++i) values.add(rows.columns[i][row]);
      try {
        named_.empty() ? builder.add_unnamed_row(values, {0, values.size()})
                       : builder.add_named_row(named_inputs_, values);
      } catch (const Error& error) {
        const std::string_view text = error.what();
        throw Error(rows.locate(row), "{}", text.substr(text.find(": ") + 2));
      }
    }
    builder.finish();
    runtime.predict(std::array{&call});
    if (call.failure) std::rethrow_exception(call.failure);
  }

  [[nodiscard]] Message ask(const Handler& handler, const Chunk& chunk, const RawRows& rows) const {
    std::string body;
    if (!schema_.is_table()) {
      write_npy(arrays_of(chunk, rows), body);
      return handler.invoke(body, "application/x-npy", "application/json");
    }
    CsvCells plain(/*verbatim=*/true);
    nlohmann::json objects;
    for (size_t row = 0; row < rows.count; ++row) {
      for (size_t i = 0; i < columns_.size(); ++i) {
        const std::string_view cell = rows.columns[i][row];
        if (options_.content_type == "text/csv") {
          // An empty line would be no row.
          if (cell.empty() && columns_.size() == 1) body += R"("")";
          plain.add(cell, body);
          if (i + 1 == columns_.size()) body.back() = '\n';
        } else if (const auto number = nlohmann::json::parse(cell, nullptr, false);
                   number.is_number() || cell.empty()) {
          objects[row][columns_[i]] = cell.empty() ? nlohmann::json() : number;
        } else {
          objects[row][columns_[i]] = cell;
        }
      }
    }
    return handler.invoke(objects.is_null() ? body : objects.dump(), options_.content_type,
                          "application/json");
  }

  const LoadedModel& model_;
  const Schema& schema_;
  const FileScoring& options_;
  std::vector<std::string> columns_;
  /// The columns that are named as an input is, and those inputs.
  std::vector<std::string> named_;
  std::vector<size_t> named_inputs_;
  /// By file.
  std::map<uint32_t, Array> arrays_;
};

}  // namespace

uint64_t predict_files(const LoadedModel& model, const std::vector<std::string>& data,
                       const FileScoring& options,
                       const std::function<void(std::string_view)>& write) {
  const auto* const handler = std::get_if<1>(&model);
  ThreadPool pool(handler != nullptr ? (*handler)->workers() : options.threads);
  Source source(list_data(data, options.data), options.data, nullptr, pool);
  source.sift({}, [](const RawRows& /*rows*/) {}, pool);
  source.require_rows(options.data.min_rows);
  write_rejections(std::array{&std::as_const(source)}, options.data);
  if (handler == nullptr && std::get<0>(model)->mixes_rows() && source.chunks().size() > 1) {
    throw Error(
        "this model's score for a row depends on the other rows, and files are scored in parts")
        .with_hint("serve it, and send each group of rows as one request");
  }
  const ChunkPredictor predictor(model, source, options);
  ChunkReader reader(source, predictor.columns_to_read(), pool.size());
  Progress progress("predicting", source.row_count());
  std::vector<OutputColumn> columns;
  std::unique_ptr<TableWriter> writer;
  for (auto chunks = source.chunks(); !chunks.empty();) {
    std::vector<ChunkPredictor::Result> results(std::min(chunks.size(), 16 * pool.size()));
    pool.run(results.size(), [&](size_t task, size_t thread) {
      if (DeferredSignals::pending() != 0) throw Error("interrupted").as_failure();
      results[task] = predictor.predict(chunks[task], reader.read(chunks[task], thread));
    });
    for (const auto& result : results) {
      if (!writer) {
        columns = result.columns;
        writer = write_table(options.format, kept_then(source, options.keep, columns),
                             options.verbatim, write);
      }
      if (!std::ranges::equal(result.columns, columns, {}, &OutputColumn::name,
                              &OutputColumn::name))
        throw Error("the model gave rows of different shapes").as_failure();
      writer->prepare(result.cells)();
    }
    progress.update(chunks[results.size() - 1].rows().end);
    chunks = chunks.subspan(results.size());
  }
  writer->finish();
  account_for(source);
  return source.row_count();
}

}  // namespace fitmill
