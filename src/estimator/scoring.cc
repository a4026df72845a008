#include "fitmill/estimator/scoring.h"

#include <fmt/os.h>

#include <algorithm>

#include "estimator/chunk_scorer.h"
#include "estimator/evaluation_files.h"
#include "estimator/measure.h"
#include "estimator/prediction_table.h"
#include "estimator/survey.h"
#include "fitmill/base/log.h"
#include "fitmill/base/progress.h"
#include "fitmill/data/column_keys.h"
#include "fitmill/storage/transfer.h"

namespace fitmill {
namespace {

constexpr size_t kMostSlices = 1000;

// The model's encoding, which also knows any marks of a missing number that these files add.
Encoding encoding_for(const Predictor& model, const DataOptions& options) {
  if (!model.run().finished) log::warn("this model is unfinished: {}", kWhyUnfinished);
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
    if (!features[feature].has_open_values()) continue;
    size_t seen = 0;
    for (size_t row = 0; row < batch.rows; ++row) {
      seen += rows[start_of_bag(encoder.layout(), batch, row, encoder.field_of(feature))] != nullptr
                  ? 1
                  : 0;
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

// Files that need no labels.
class Unlabelled {
 public:
  Unlabelled(const Predictor& model, const std::vector<std::string>& data,
             const ScoringOptions& options, std::span<const std::string> keep)
      : network_(model.network()),
        pool_(options.threads),
        encoder_(encoding_for(model, options.data)),
        kept_count_(keep.size()),
        columns_(features_then(keep)),
        source_(list_data(data, options.data),
                options_like_training(options.data, encoder_.encoding()), &encoder_.encoding(),
                pool_, only_columns(columns_)) {
    sift_for(encoder_, {}, keep, source_, pool_);
    if (options.data.min_rows > 0) source_.require_rows(options.data.min_rows);
    write_rejections(std::array{&std::as_const(source_)}, options.data);
    if (!source_.rejections().empty() && keep.empty())
      log::warn("the predictions do not line up with the input's rows; add --keep with an id");
  }

  [[nodiscard]] const Source& source() const { return source_; }

  /// `convert(kept cells, predictions)` runs on any thread for a few hundred rows, and returns what
  /// is then called in the rows' order.
  void score(
      const std::function<TableWriter::Commit(const TextTable&, std::span<const float>)>& convert) {
    ChunkReader reader(source_, columns_, pool_.size());
    warn_of_unseen_values(source_, encoder_, network_.table);
    const auto groups = group_chunks(source_, RowSet::all(source_.row_count()), network_);
    std::vector<ChunkScorer> scorers(pool_.size());
    Progress progress("predicting", source_.row_count());
    for_each_wave(groups.size(), pool_, [&](Range wave) {
      std::vector<TableWriter::Commit> commits(wave.size());
      pool_.run(wave.size(), [&](size_t task, size_t thread) {
        TextTable kept;
        for (const size_t chunk : groups[wave.begin + task])
          add(reader.read(source_.chunks()[chunk], thread), scorers[thread], kept);
        commits[task] = convert(kept, scorers[thread].score(network_));
      });
      for (const TableWriter::Commit& commit : commits) commit();
      progress.update(source_.chunks()[groups[wave.end - 1].back()].rows().end);
    });
    account_for(source_);
  }

 private:
  [[nodiscard]] std::vector<std::string> features_then(std::span<const std::string> keep) const {
    std::vector<std::string> columns = encoder_.encoding().feature_names();
    columns.insert(columns.end(), keep.begin(), keep.end());
    return columns;
  }

  void add(const RawRows& rows, ChunkScorer& scorer, TextTable& kept) const {
    encoder_.encode(rows, scorer.next_chunk());
    for (size_t row = 0; row < rows.count; ++row) {
      scorer.include(row);
      for (const TextColumn& column : std::span(rows.columns).last(kept_count_))
        kept.add(column[row]);
    }
  }

  const Network& network_;
  ThreadPool pool_;
  Encoder encoder_;
  size_t kept_count_;
  std::vector<std::string> columns_;
  Source source_;
};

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
  EvaluationFiles files(list_data(data, options.data), options.data, encoder,
                        options.eval.columns(), pool);
  const Source& source = files.source();
  source.require_rows(options.data.min_rows);
  EvaluationRows rows(files.dataset(), RowSet::all(source.row_count()), options.eval,
                      reference.run().settings.at("train.batch_size"), pool);
  warn_of_unseen_values(source, encoder, scored.network().table);

  rows.show_progress();
  const std::vector<Outcomes> outcomes = rows.score(scored.network()).heads;
  Evaluation evaluation{
      measure_heads(encoder.encoding().targets.labels, scored.network().heads, outcomes)};
  if (&scored == &reference) {
    evaluation.files = account_for(source);
    write_rejections(std::array{&source}, options.data);
  }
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
  if (std::ranges::any_of(list_files(data), &FileInfo::is_pipe))
    throw Error("a baseline reads the data again, which a pipe does not allow")
        .with_hint("save it to a file first");
  const Evaluation other = evaluate_like(baseline, model, data, plain);
  if (other.rows != metrics.rows) {
    throw Error("the model can read {} of the rows and the baseline {}, so they cannot be compared",
                with_commas(metrics.rows), with_commas(other.rows))
        .with_hint("leave out data.max_bad_rows to see why");
  }
  return compare(metrics, other, options.eval);
}

std::vector<float> predict(const Predictor& model, const std::vector<std::string>& data,
                           const ScoringOptions& options) {
  std::vector<float> all;
  Unlabelled(model, data, options, {})
      .score([&](const TextTable& /*kept*/, std::span<const float> some) {
        return [&all, own = std::vector(some.begin(), some.end())] {
          all.insert(all.end(), own.begin(), own.end());
        };
      });
  return all;
}

uint64_t predict(const Predictor& model, const std::vector<std::string>& data,
                 const PredictOptions& options, const TextSink& write) {
  Unlabelled files(model, data, options, options.keep);
  const auto writer = write_table(
      options.format.value_or(OutputFormat::kCsv),
      kept_then(files.source(), options.keep, prediction_columns(model)), options.verbatim, write);
  files.score([&](const TextTable& kept, std::span<const float> some) {
    return writer->prepare(prediction_cells(model.encoder().encoding().targets.labels, kept, some));
  });
  writer->finish();
  return files.source().row_count();
}

void refuse_to_replace(const std::vector<std::string>& data, const std::filesystem::path& output) {
  refuse_to_replace(std::span<const FileInfo>(list_files(data)), output);
}

uint64_t write_predictions(const std::vector<std::string>& data,
                           const std::filesystem::path& output,
                           const std::function<uint64_t(const TextSink&)>& produce) {
  refuse_to_replace(data, output);
  uint64_t rows = 0;
  write_to(output, [&](const std::filesystem::path& path) {
    // A pipe or a device cannot be replaced, only written to.
    if (std::filesystem::is_other(path)) {
      auto stream = fmt::output_file(path.string());
      rows = produce([&](std::string_view text) { stream.print("{}", text); });
      return stream.close();
    }
    AtomicFile file(path);
    rows = produce([&](std::string_view text) { file.append(text); });
    file.commit();
  });
  return rows;
}

uint64_t predict(const Predictor& model, const std::vector<std::string>& data,
                 const PredictOptions& options, const std::filesystem::path& output) {
  PredictOptions named = options;
  named.format = options.format.value_or(output_format_of(output.string()));
  return write_predictions(
      data, output, [&](const TextSink& write) { return predict(model, data, named, write); });
}

}  // namespace fitmill
