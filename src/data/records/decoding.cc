#include "data/records/decoding.h"

#include <cmath>
#include <deque>
#include <mutex>

#include "data/records/block_format.h"
#include "data/records/json_lines.h"
#include "data/records/tables_module.h"
#include "data/records/tfrecord.h"
#include "fitmill/base/random.h"

namespace fitmill {
namespace {

// A row of these may leave out any column, so the files share all that any of them names.
bool has_loose_columns(FileKind kind) {
  return kind == FileKind::kJsonLines || kind == FileKind::kTfRecord;
}

struct Result {
  Piece piece;
  std::shared_ptr<const Catalogue::Numbers> numbers;
  std::exception_ptr failure;
};

// Threads take turns to read a part's next piece, and decode side by side.
struct Part {
  std::mutex mutex;
  NextPiece next;
  bool has_ended = false;
  std::deque<Result> results;
};

struct Work {
  std::once_flag opening;
  RecordFile file;
  std::unique_ptr<Expansion> expansion;
  std::vector<Part> parts;
  std::atomic<size_t> claimed = 0;
  /// The tasks that have yet to finish with this file.
  std::atomic<size_t> visitors = 0;
  std::atomic<uint64_t> rejected = 0;
};

class Decoder {
 public:
  Decoder(std::span<const FileInfo> files, std::span<const RecordInput> inputs, Opener& opener,
          const ColumnFilter& wanted)
      : files_(files), inputs_(inputs), opener_(opener), wanted_(wanted), work_(inputs.size()) {}

  void decode(ThreadPool& pool) {
    constexpr uint64_t kBytesWorthAThread = 256 << 10;
    std::vector<uint32_t> tasks;
    for (uint32_t input = 0; input < inputs_.size(); ++input) {
      work_[input].visitors = std::min(pool.size(), 1 + info_of(input).size / kBytesWorthAThread);
      tasks.insert(tasks.end(), work_[input].visitors, input);
    }
    std::deque<PieceWriter> writers;
    while (writers.size() < pool.size()) writers.emplace_back(*opener_.spool(), wanted_);
    pool.run(tasks.size(),
             [&](size_t task, size_t thread) { visit(tasks[task], writers[thread]); });
  }

  Decoded collect(const Encoding* trained) {
    Decoded decoded;
    std::vector<std::vector<BlockFormat::PieceColumns>> pieces(inputs_.size());
    std::vector<std::vector<uint32_t>> ids(inputs_.size());
    std::vector<uint32_t> loose_ids;
    for (size_t input = 0; input < inputs_.size(); ++input) {
      collect_file(input, decoded, pieces[input],
                   has_loose_columns(inputs_[input].kind) ? loose_ids : ids[input]);
    }
    if (trained != nullptr && !loose_ids.empty()) add_absent_features(*trained, decoded, loose_ids);
    catalogue_->seal();
    loose_ids = catalogue_->in_order(loose_ids);
    for (size_t input = 0; input < inputs_.size(); ++input) {
      const FileKind kind = inputs_[input].kind;
      decoded.formats.push_back(std::make_shared<BlockFormat>(
          opener_.spool(), catalogue_,
          has_loose_columns(kind) ? loose_ids : catalogue_->in_order(ids[input]),
          std::move(pieces[input]), kind == FileKind::kJsonLines));
    }
    return decoded;
  }

 private:
  [[nodiscard]] const FileInfo& info_of(size_t input) const { return files_[inputs_[input].file]; }
  [[nodiscard]] bool is_too_many(uint64_t rejected) const {
    return std::cmp_greater(rejected, opener_.options().max_bad_rows);
  }

  RecordFile open(size_t input) {
    const FileInfo& info = info_of(input);
    const FileKind kind = inputs_[input].kind;
    if (kind == FileKind::kParquet) return tables_module().open_parquet(info, wanted_);
    if (kind == FileKind::kArrow) return tables_module().open_arrow(info, wanted_);
    return open_framed(info.path, opener_.open(info, kind),
                       kind == FileKind::kJsonLines ? json_lines_framing() : tfrecord_framing());
  }

  void visit(size_t input, PieceWriter& writer) {
    Work& work = work_[input];
    if (is_given_up({input, 0})) return;
    std::call_once(work.opening, [&] {
      try {
        work.file = open(input);
      } catch (const Error&) {
        work.file.open = [failure = std::current_exception()](size_t) -> NextPiece {
          std::rethrow_exception(failure);
        };
      }
      work.expansion = opener_.watch(info_of(input));
      work.parts = std::vector<Part>(work.file.parts);
    });
    for (size_t part = work.claimed++; part < work.parts.size(); part = work.claimed++)
      drain(input, part, writer);
    // With no part left for itself, a thread helps with the others'.
    for (size_t part = 0; part < work.parts.size(); ++part) drain(input, part, writer);
    if (--work.visitors == 0) work.file = {};
  }

  void drain(size_t input, size_t number, PieceWriter& writer) {
    Work& work = work_[input];
    Part& part = work.parts[number];
    while (!is_given_up({input, number})) {
      std::unique_lock lock(part.mutex);
      if (part.has_ended) return;
      const size_t index = part.results.size();
      Result& result = part.results.emplace_back();
      writer.begin(inputs_[input].file, info_of(input).path, *work.expansion);
      try {
        if (!part.next) part.next = work.file.open(number);
        const Decode decode = part.next();
        part.has_ended = !decode;
        if (part.has_ended) {
          part.next = nullptr;
          return;
        }
        lock.unlock();
        decode(writer);
      } catch (const Error&) {
        result.failure = std::current_exception();
        if (lock.owns_lock()) part.has_ended = true;
      }
      result.piece = writer.finish(/*keeps_rows=*/!result.failure);
      const bool is_over =
          result.failure || is_too_many(work.rejected += result.piece.rejections.size());
      const std::scoped_lock catalogue_lock(mutex_);
      result.numbers = catalogue_->add(writer.facts(), {input, number, index});
      if (is_over) first_failed_ = std::min(first_failed_, {input, number});
    }
  }

  // What comes before a failure is still read, so that the one reported is always the first.
  bool is_given_up(std::pair<size_t, size_t> part) {
    const std::scoped_lock lock(mutex_);
    return part >= first_failed_;
  }

  void collect_file(size_t input, Decoded& decoded, std::vector<BlockFormat::PieceColumns>& pieces,
                    std::vector<uint32_t>& ids) {
    uint64_t& checksum = decoded.checksums.emplace_back();
    const Catalogue::Numbers* last = nullptr;
    for (Part& part : work_[input].parts) {
      for (auto& [piece, numbers, failure] : part.results) {
        std::ranges::move(piece.rejections, std::back_inserter(decoded.rejections));
        if (is_too_many(decoded.rejections.size())) return;
        if (failure) std::rethrow_exception(failure);
        if (!numbers) continue;
        checksum = derive_seed(checksum, piece.checksum);
        decoded.chunks.insert(decoded.chunks.end(), piece.chunks.begin(), piece.chunks.end());
        if (!piece.chunks.empty()) pieces.push_back({piece.first_line, numbers});
        if (std::exchange(last, numbers.get()) == numbers.get()) continue;
        for (uint32_t id = 0; id < numbers->size(); ++id) {
          if ((*numbers)[id] != Catalogue::kAbsent) ids.push_back(id);
        }
      }
    }
  }

  // Writers such as Spark leave nulls out. A feature may be absent from every row if training
  // lacked it often enough for that to be chance. Otherwise it is more likely misnamed.
  void add_absent_features(const Encoding& trained, const Decoded& decoded,
                           std::vector<uint32_t>& ids) {
    constexpr double kLeastChance = 1e-6;
    uint64_t rows = 0;
    for (const Chunk& chunk : decoded.chunks) rows += chunk.row_count;
    std::vector<std::string> names;
    for (const uint32_t id : catalogue_->in_order(ids)) names.push_back((*catalogue_)[id].name);
    const NameIndex present(names);
    for (const Feature& feature : trained.features) {
      if (!present.find(feature.name) &&
          std::pow(feature.missing_rate.value_or(0), rows) > kLeastChance)
        ids.push_back(catalogue_->add_absent(feature.name));
    }
  }

  std::span<const FileInfo> files_;
  std::span<const RecordInput> inputs_;
  Opener& opener_;
  const ColumnFilter& wanted_;
  std::vector<Work> work_;
  std::mutex mutex_;
  std::shared_ptr<Catalogue> catalogue_ = std::make_shared<Catalogue>();
  std::pair<size_t, size_t> first_failed_{SIZE_MAX, 0};
};

}  // namespace

Decoded decode_records(std::span<const FileInfo> files, std::span<const RecordInput> inputs,
                       Opener& opener, const ColumnFilter& wanted, const Encoding* trained,
                       ThreadPool& pool) {
  if (inputs.empty()) return {};
  if (trained != nullptr && !trained->schema.is_table()) {
    throw Error(Location{files[inputs[0].file].path},
                "this file is a table, but the training data is {}",
                trained->schema.is_sparse ? trained->schema.format() : "arrays");
  }
  Decoder decoder(files, inputs, opener, wanted);
  decoder.decode(pool);
  return decoder.collect(trained);
}

}  // namespace fitmill
