#pragma once

#include "data/text/text_format.h"

namespace fitmill {

/// Rows of `label id:value ...`, or libffm's of `label field:id:value ...`. The label, a `qid:` and
/// a `# comment` are optional.
class LibsvmFormat final : public TextFormat {
 public:
  /// The label is the one column, under this name.
  LibsvmFormat(std::string label, Body body, bool names_fields)
      : TextFormat({.columns = {std::move(label)},
                    .is_sparse = true,
                    .names_fields = names_fields,
                    .is_utf8 = false},
                   std::move(body)) {}

  /// Whether the first lines of a file are in this format.
  static bool recognises(std::string_view head, char newline);

  /// Whether the first entry in them is libffm's.
  static bool names_fields(std::string_view head);

  /// `qid`, for ranking metrics.
  [[nodiscard]] std::optional<size_t> find_unlisted(std::string_view name) const override {
    return equal_ignoring_case(name, "qid") ? std::optional<size_t>(1) : std::nullopt;
  }

  [[nodiscard]] size_t row_size(std::string_view text) const override {
    return line_size(text, body().newline);
  }
  [[nodiscard]] bool is_blank(std::string_view row) const override;
  void parse(const std::string& path, const Chunk& chunk, ChunkText& text,
             std::span<const size_t> columns, RawRows& out) const override;
  [[nodiscard]] std::string identity() const override { return std::string(schema().format()); }
};

}  // namespace fitmill
