#include "fitmill/estimator/scoring.h"

#include <fmt/os.h>

#include <algorithm>

#include "estimator/chunk_scorer.h"
#include "estimator/csv_output.h"
#include "estimator/evaluation_files.h"
#include "estimator/measure.h"
#include "estimator/survey.h"
#include "fitmill/base/log.h"
#include "fitmill/base/progress.h"
#include "fitmill/data/column_keys.h"

namespace fitmill {
namespace {

constexpr size_t kMostSlices = 1000;

// The model's encoding, which also knows any marks of a missing number that these files add.
Encoding encoding_for(const Predictor& model, const DataOptions& options) {
  if (!model.run().finished)
    log::warn("this model is unfinished: its run failed, was stopped or is still going");
  Encoding encoding = model.encoder().encoding();
  if (options.null_values == DataOptions().null_values) return encoding;
  encoding.null_values.insert(encoding.null_values.end(), options.null_values.begin(),
                              options.null_values.end());
  return encoding;
}

// Such a column was most likely written another way in training, and now tells the model nothing.
void warn_of_unseen_values(const Source& source, const Encoder& encoder, const Table& table) {
  constexpr size_t kFewestRows = 30;
  const auto& features = encoder.encoding().features;
  if (source.row_count() < kFewestRows || features.empty() || table.size() == 0) return;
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

std::vector<Slice> measure_slices(const Predictor& model, std::span<const Outcomes> outcomes,
                                  const std::string& column, const ColumnKeys& values) {
  std::map<Key, std::vector<size_t>> members;
  for (size_t row = 0; row < values.keys.size(); ++row) members[values.keys[row]].push_back(row);
  std::vector<Slice> slices;
  for (const auto& [key, rows] : members) {
    std::vector<Outcomes> some;
    for (const Outcomes& head : outcomes) some.push_back(head.select(rows));
    slices.push_back(
        {column, values.names.at(key),
         measure_heads(model.encoder().encoding().targets.labels, model.network().heads, some)});
  }
  std::ranges::sort(slices, [](const Slice& a, const Slice& b) {
    return std::tie(b.metrics.rows, a.value) < std::tie(a.metrics.rows, b.value);
  });
  return slices;
}

// Scores every row. `convert(kept cells, predictions)` runs on any thread for a few hundred rows,
// and `consume` gets its results in order. Returns how many rows there were.
template <class Convert, class Consume>
uint64_t score_files(const Predictor& model, const std::vector<std::string>& data,
                     const ScoringOptions& options, std::span<const std::string> keep,
                     const Convert& convert, const Consume& consume) {
  ThreadPool pool(options.threads);
  const Encoder encoder(encoding_for(model, options.data));
  const Source source(list_files(data), options_like_training(options.data, encoder.encoding()),
                      &encoder.encoding(), pool);
  std::vector<std::string> columns = encoder.encoding().feature_names();
  columns.insert(columns.end(), keep.begin(), keep.end());
  ChunkReader reader(source, columns, pool.size());
  warn_of_unseen_values(source, encoder, model.network().table);

  const auto groups = group_chunks(source, RowSet::all(source.row_count()));
  std::vector<ChunkScorer> scorers(pool.size());
  Progress progress("predicting", source.row_count());
  for_each_wave(groups.size(), pool, [&](Range wave) {
    std::vector<std::invoke_result_t<Convert, const TextTable&, std::span<const float>>> results(
        wave.size());
    pool.run(wave.size(), [&](size_t task, size_t thread) {
      ChunkScorer& scorer = scorers[thread];
      TextTable kept;
      for (const size_t chunk : groups[wave.begin + task]) {
        const RawRows& rows = reader.read(source.chunks()[chunk], thread);
        encoder.encode(rows, scorer.next_chunk());
        for (size_t row = 0; row < rows.count; ++row) {
          scorer.include(row);
          for (const TextColumn& column : std::span(rows.columns).last(keep.size()))
            kept.add(column[row]);
        }
      }
      results[task] = convert(kept, scorer.score(model.network()));
    });
    for (const auto& result : results) consume(result);
    progress.update(source.chunks()[groups[wave.end - 1].back()].rows().end);
  });
  return source.row_count();
}

// `scored`'s figures for the targets of `reference`, and on its batches if the steps are limited.
Evaluation evaluate_like(const Predictor& scored, const Predictor& reference,
                         const std::vector<std::string>& data, const EvaluateOptions& options) {
  ThreadPool pool(options.threads);
  Encoding encoding = encoding_for(scored, options.data);
  const Targets& targets = reference.encoder().encoding().targets;
  encoding.targets.weight_column = targets.weight_column;
  for (size_t head = 0; head < targets.labels.size(); ++head)
    encoding.targets.labels[head].column = targets.labels[head].column;
  const Encoder encoder(encoding);
  EvaluationFiles files(list_files(data), options.data, encoder, pool);
  const Source& source = files.source();
  EvaluationRows rows(files.dataset(), RowSet::all(source.row_count()), options.eval,
                      reference.run().settings.at("train.batch_size"), pool);
  warn_of_unseen_values(source, encoder, scored.network().table);

  const std::vector<Outcomes> outcomes = rows.score(scored.network(), "evaluating");
  Evaluation evaluation{
      measure_heads(encoder.encoding().targets.labels, scored.network().heads, outcomes)};
  for (const std::string& column : options.eval.slices) {
    const ColumnKeys values = read_column_keys(source, rows.rows(), column, kMostSlices, pool);
    std::ranges::move(measure_slices(scored, outcomes, column, values),
                      std::back_inserter(evaluation.slices));
  }
  if (options.with_curves)
    std::ranges::transform(outcomes, std::back_inserter(evaluation.curves), trace_curves);
  return evaluation;
}

}  // namespace

Evaluation evaluate(const Predictor& model, const std::vector<std::string>& data,
                    const EvaluateOptions& options) {
  return evaluate_like(model, model, data, options);
}

std::vector<Check> compare(const Predictor& model, const Metrics& metrics,
                           const Predictor& baseline, const std::vector<std::string>& data,
                           const EvaluateOptions& options) {
  const auto labels_of = [](const Predictor& one) {
    return one.encoder().encoding().targets.labels;
  };
  if (!std::ranges::equal(labels_of(model), labels_of(baseline), {}, &Labels::task, &Labels::task))
    throw Error("the baseline has other heads than the model, so they cannot be compared");
  const EvaluateOptions plain{options, {.steps = options.eval.steps}};
  return compare(metrics, evaluate_like(baseline, model, data, plain), options.eval);
}

std::vector<float> predict(const Predictor& model, const std::vector<std::string>& data,
                           const ScoringOptions& options) {
  std::vector<float> all;
  score_files(
      model, data, options, {},
      [](const TextTable& /*kept*/, std::span<const float> some) {
        return std::vector(some.begin(), some.end());
      },
      [&](const std::vector<float>& some) { all.insert(all.end(), some.begin(), some.end()); });
  return all;
}

uint64_t predict(const Predictor& model, const std::vector<std::string>& data,
                 const PredictOptions& options, const TextSink& write) {
  CsvOutput output(model, options.verbatim);
  // Held back until some rows have been scored, so that most errors leave no output at all.
  std::string header = output.header(options.keep);
  const uint64_t rows = score_files(
      model, data, options, options.keep,
      [&](const TextTable& kept, std::span<const float> some) { return output.rows(kept, some); },
      [&](const std::string& text) {
        write(std::exchange(header, ""));
        write(text);
      });
  write(header);
  output.report();
  return rows;
}

void refuse_to_replace(const std::vector<std::string>& data, const std::filesystem::path& output) {
  for (const FileInfo& file : list_files(data)) {
    if (std::error_code absent; std::filesystem::equivalent(file.path, output, absent)) {
      throw Error(Location{output}, "the output would replace one of the input files");
    }
  }
}

uint64_t write_predictions(const std::vector<std::string>& data,
                           const std::filesystem::path& output,
                           const std::function<uint64_t(const TextSink&)>& produce) {
  refuse_to_replace(data, output);
  // A pipe or a device cannot be replaced, only written to.
  if (std::filesystem::is_other(output)) {
    auto stream = fmt::output_file(output.string());
    const uint64_t rows = produce([&](std::string_view text) { stream.print("{}", text); });
    stream.close();
    return rows;
  }
  AtomicFile file(output);
  const uint64_t rows = produce([&](std::string_view text) { file.append(text); });
  file.commit();
  return rows;
}

uint64_t predict(const Predictor& model, const std::vector<std::string>& data,
                 const PredictOptions& options, const std::filesystem::path& output) {
  return write_predictions(
      data, output, [&](const TextSink& write) { return predict(model, data, options, write); });
}

}  // namespace fitmill
