#pragma once

#include "data/text_format.h"

namespace fitmill {

/// Rows of `label id:value id:value ...`. The label, a `qid:` and a `# comment` are optional.
class LibsvmFormat final : public TextFormat {
 public:
  /// The label is the one column, under this name.
  LibsvmFormat(std::string label, Body body)
      : TextFormat({.columns = {std::move(label)}, .is_sparse = true}, std::move(body)) {}

  /// Whether the first lines of a file are in this format.
  static bool recognises(std::string_view head, char newline);

  [[nodiscard]] size_t row_size(std::string_view text) const override {
    return line_size(text, body().newline);
  }
  [[nodiscard]] bool is_blank(std::string_view row) const override;
  void parse(const std::string& path, const Chunk& chunk, ChunkText& text,
             std::span<const size_t> columns, RawRows& out) const override;
  [[nodiscard]] std::string identity() const override { return "libsvm"; }
};

}  // namespace fitmill
