#include "data/records/piece.h"

#include <simdjson.h>
#include <xxhash.h>

#include "fitmill/base/random.h"

namespace fitmill {

void PieceWriter::begin(uint32_t file, const std::string& path, Expansion& expansion) {
  path_ = path;
  file_ = file;
  expansion_ = &expansion;
  piece_ = {};
  for (size_t i = 0; i < facts_.size(); ++i) columns_[i].cut_to(0);
  facts_.clear();
  numbers_.clear();
  successors_.assign(1, 0);
  last_ = settled_ = 0;
  lines_.clear();
}

Piece PieceWriter::finish(bool keeps_rows) {
  if (keeps_rows) flush();
  for (const ColumnFacts& column : facts_) {
    piece_.checksum = XXH3_64bits_withSeed(column.name.data(), column.name.size(), piece_.checksum);
  }
  return std::move(piece_);
}

size_t PieceWriter::find_column(std::string_view name) {
  auto found = numbers_.find(name);
  if (found == numbers_.end()) {
    if (!simdjson::validate_utf8(name))
      throw Error("the column name {} is not UTF-8 text", quote(name));
    if (facts_.size() == kMostColumns)
      throw Error("the table is over the limit of {} columns", with_commas(kMostColumns));
    found = numbers_.emplace(name, facts_.size()).first;
    facts_.push_back({found->first, !wanted_ || wanted_(found->first)});
    successors_.push_back(0);
    if (columns_.size() < facts_.size()) columns_.emplace_back();
  }
  successors_[std::exchange(last_, found->second + 1)] = found->second;
  return found->second;
}

void PieceWriter::end_row(uint64_t line) {
  lines_.push_back(line - piece_.first_line);
  last_ = 0;
  settled_ = facts_.size();
  if (lines_.size() == kChunkRows) flush();
}

void PieceWriter::reject_row(uint64_t line, Error error, std::string_view text) {
  for (size_t i = 0; i < facts_.size(); ++i) columns_[i].cut_to(lines_.size());
  // The names in a bad row may be garbled too.
  for (; facts_.size() > settled_; facts_.pop_back()) numbers_.erase(facts_.back().name);
  successors_.resize(settled_ + 1);
  last_ = 0;
  piece_.rejections.push_back(
      {file_, line, std::move(error), std::string(text.substr(0, kLongestRejection))});
}

void PieceWriter::declare(std::span<const ColumnFacts> columns) {
  for (const ColumnFacts& facts : columns) {
    const size_t number = column(facts.name);
    facts_[number] = facts;
  }
  last_ = 0;
}

void PieceWriter::end_block(uint64_t first_line, size_t rows) {
  for (size_t row = 0; row < rows; ++row) lines_.push_back(first_line + row - piece_.first_line);
  flush();
}

void PieceWriter::flush() {
  if (lines_.empty()) return;
  write_block(std::span(columns_).first(facts_.size()), lines_, block_);
  if (!expansion_->allows(block_.size())) throw expansion_->excess().at({path_});
  piece_.checksum = derive_seed(piece_.checksum, XXH3_64bits(block_.data(), block_.size()));
  piece_.chunks.push_back({.offset = spool_.append(bytes_of(block_)),
                           .first_line = piece_.first_line,
                           .size = static_cast<uint32_t>(block_.size()),
                           .file = file_,
                           .row_count = static_cast<uint32_t>(lines_.size())});
  lines_.clear();
}

}  // namespace fitmill
