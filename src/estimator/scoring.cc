#include "fitmill/estimator/scoring.h"

#include <fmt/os.h>

#include <utility>

#include "estimator/csv_output.h"
#include "estimator/evaluation.h"
#include "estimator/survey.h"
#include "fitmill/base/log.h"
#include "fitmill/base/progress.h"
#include "fitmill/data/sampling.h"

namespace fitmill {
namespace {

// The model's encoder, which also knows any marks of a missing number that these files add.
Encoder encoder_for(const Predictor& model, const DataOptions& options) {
  if (!model.run().finished)
    log::warn("this model is unfinished: its run failed, was stopped or is still going");
  if (options.null_values == DataOptions().null_values) return model.encoder();
  Encoding encoding = model.encoder().encoding();
  encoding.null_values.insert(encoding.null_values.end(), options.null_values.begin(),
                              options.null_values.end());
  return Encoder(encoding);
}

// Such a column was most likely written another way in training, and now tells the model nothing.
void warn_of_unseen_values(const Source& source, const Encoder& encoder, const Table& table) {
  constexpr size_t kFewestRows = 30;
  const auto& features = encoder.encoding().features;
  if (source.row_count() < kFewestRows || features.empty()) return;
  Batch batch;
  encoder.encode(
      ChunkReader(source, encoder.encoding().feature_names(), 1).read(source.chunks()[0], 0),
      batch);
  std::vector<const float*> rows(batch.keys.size());
  table.find(batch.keys, rows);

  std::vector<std::string> names;
  for (size_t feature = 0; feature < features.size() && batch.rows >= kFewestRows; ++feature) {
    if (features[feature].number) continue;
    size_t seen = 0;
    for (size_t i = encoder.first_key_of(feature); i < rows.size(); i += rows.size() / batch.rows) {
      seen += rows[i] != nullptr ? 1 : 0;
    }
    if (seen == 0) names.push_back(features[feature].name);
  }
  if (names.empty()) return;
  log::warn(
      "in the first {} rows, training saw none of the values of {}. Are they written as they were "
      "then?",
      batch.rows, quote_some(names));
}

}  // namespace

Metrics evaluate(const Predictor& model, const std::vector<std::string>& data,
                 const ScoringOptions& options) {
  ThreadPool pool(options.threads);
  const Encoder encoder = encoder_for(model, options.data);
  const DataOptions reading = options_like_training(options.data, encoder.encoding());
  const Source source(list_files(data), reading, &encoder.encoding(), pool);
  if (source.row_count() == 0)
    throw Error(Location{source.files().front().path}, "the file has no rows");
  const RowSet rows = RowSet::all(source.row_count());

  Labels labels = encoder.encoding().labels;
  labels.column = reading.label;
  if (!reading.positive.empty() && labels.match(reading.positive) != 1)
    labels = find_labels(source, rows, reading);
  Dataset dataset(source, encoder, labels, pool.size());
  warn_of_unseen_values(source, encoder, model.network().table);
  return evaluate_rows(model.network(), dataset, rows, pool, "evaluating");
}

uint64_t predict(const Predictor& model, const std::vector<std::string>& data,
                 const PredictOptions& options,
                 const std::function<void(std::string_view)>& write) {
  ThreadPool pool(options.threads);
  const Encoder encoder = encoder_for(model, options.data);
  const Source source(list_files(data), options_like_training(options.data, encoder.encoding()),
                      &encoder.encoding(), pool);
  std::vector<std::string> columns = encoder.encoding().feature_names();
  columns.insert(columns.end(), options.keep.begin(), options.keep.end());
  ChunkReader reader(source, columns, pool.size());
  warn_of_unseen_values(source, encoder, model.network().table);

  CsvOutput output(options.verbatim);
  // Held back until some rows have been scored, so that most errors leave no output at all.
  std::string header = output.header(options.keep);
  const auto groups = group_chunks(source, RowSet::all(source.row_count()));
  std::vector<ChunkScorer> scorers(pool.size());
  Progress progress("predicting", source.row_count());
  for_each_wave(groups.size(), pool, [&](Range wave) {
    std::vector<std::string> texts(wave.size());
    pool.run(wave.size(), [&](size_t task, size_t thread) {
      ChunkScorer& scorer = scorers[thread];
      TextTable kept;
      for (const size_t chunk : groups[wave.begin + task]) {
        const RawRows& rows = reader.read(source.chunks()[chunk], thread);
        encoder.encode(rows, scorer.next_chunk());
        for (size_t row = 0; row < rows.count; ++row) {
          scorer.include(row);
          for (const TextColumn& column : std::span(rows.columns).last(options.keep.size()))
            kept.add(column[row]);
        }
      }
      texts[task] = output.rows(kept, scorer.score(model.network()));
    });
    texts[0].insert(0, std::exchange(header, ""));
    for (const std::string& text : texts) write(text);
    progress.update(source.chunks()[groups[wave.end - 1].back()].rows().end);
  });
  write(header);
  if (output.defused() > 0) {
    log::warn(
        "a ' was put before {} cell(s) that a spreadsheet would run as formulas; --verbatim leaves "
        "them as they are",
        with_commas(output.defused()));
  }
  return source.row_count();
}

uint64_t predict(const Predictor& model, const std::vector<std::string>& data,
                 const PredictOptions& options, const std::filesystem::path& output) {
  for (const FileInfo& file : list_files(data)) {
    if (std::error_code absent; std::filesystem::equivalent(file.path, output, absent)) {
      throw Error(Location{output}, "the output would replace one of the input files");
    }
  }
  // A pipe or a device cannot be replaced, only written to.
  if (std::filesystem::is_other(output)) {
    auto stream = fmt::output_file(output.string());
    const uint64_t rows =
        predict(model, data, options, [&](std::string_view text) { stream.print("{}", text); });
    stream.close();
    return rows;
  }
  AtomicFile file(output);
  const uint64_t rows =
      predict(model, data, options, [&](std::string_view text) { file.append(text); });
  file.commit();
  return rows;
}

}  // namespace fitmill
