#include "fitmill/runtimes/predict_files.h"

#include "data/array_file.h"
#include "fitmill/base/file.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/signals.h"
#include "fitmill/data/chunk_reader.h"
#include "fitmill/runtimes/bodies.h"
#include "runtimes/json_reader.h"

namespace fitmill {
namespace {

// Scores the chunks of a source one at a time, on any thread.
class ChunkPredictor {
 public:
  ChunkPredictor(const LoadedModel& model, const Source& source, const FileScoring& options)
      : model_(model), schema_(source.schema()), options_(options), cells_(options.verbatim) {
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
    std::string header;
    std::string rows;
  };

  Result predict(const Chunk& chunk, const RawRows& rows) {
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
    for (const std::string& name : options_.keep) cells_.add(name, result.header);
    for (size_t i = 0; i < specs.size(); ++i) {
      const size_t width = row_of(call.outputs[i], rows.count, 0).size();
      for (size_t place = 0; place < width; ++place)
        cells_.add(width == 1 ? specs[i].name : fmt::format("{}_{}", specs[i].name, place),
                   result.header);
    }
    if (result.header.empty()) throw Error("the model gave no prediction").as_failure();
    result.header.back() = '\n';
    for (size_t row = 0; row < rows.count; ++row) {
      for (const TextColumn& kept : std::span(rows.columns).subspan(columns_.size()))
        cells_.add(kept[row], result.rows);
      for (const Tensor& output : call.outputs)
        write_cells(output, row_of(output, rows.count, row), cells_, result.rows);
      result.rows.back() = '\n';
    }
    return result;
  }

  void report() const { cells_.report(); }

 private:
  // A source reads arrays as floats, and these models must get every digit.
  void find_arrays(const Source& source) {
    for (const Chunk& chunk : source.chunks()) {
      if (arrays_.contains(chunk.file)) continue;
      uint64_t checksum = 0;
      std::vector<Array> fitting = load_arrays(source.files()[chunk.file], checksum);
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
  CsvCells cells_;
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
  const Source source(list_files(data), options.data, nullptr, pool);
  source.require_rows();
  if (handler == nullptr && std::get<0>(model)->mixes_rows() && source.chunks().size() > 1) {
    throw Error(
        "this model's score for a row depends on the other rows, and files are scored in parts")
        .with_hint("serve it, and send each group of rows as one request");
  }
  ChunkPredictor predictor(model, source, options);
  ChunkReader reader(source, predictor.columns_to_read(), pool.size());
  Progress progress("predicting", source.row_count());
  std::string header;
  for (auto chunks = source.chunks(); !chunks.empty();) {
    std::vector<ChunkPredictor::Result> results(std::min(chunks.size(), 16 * pool.size()));
    pool.run(results.size(), [&](size_t task, size_t thread) {
      if (DeferredSignals::pending() != 0) throw Error("interrupted").as_failure();
      results[task] = predictor.predict(chunks[task], reader.read(chunks[task], thread));
    });
    for (const auto& result : results) {
      if (header.empty()) write(header = result.header);
      if (result.header != header)
        throw Error("the model gave rows of different shapes").as_failure();
      write(result.rows);
    }
    progress.update(chunks[results.size() - 1].rows().end);
    chunks = chunks.subspan(results.size());
  }
  predictor.report();
  return source.row_count();
}

}  // namespace fitmill
