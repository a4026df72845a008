#include "data/text/detect.h"

#include <array>

#include "data/text/csv.h"
#include "data/text/head.h"
#include "data/text/header.h"
#include "data/text/libsvm.h"
#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

using namespace std::string_view_literals;

void refuse_binary(const std::string& path, std::string_view head) {
  constexpr const char* kFormats =
      "for text, set data.encoding; otherwise save it as Parquet or CSV";
  constexpr const char* kUtf16 = "set data.encoding=UTF-16";
  constexpr std::array<std::array<std::string_view, 3>, 8> kMagic{{
      {"\xff\xfe", "UTF-16 text", kUtf16},
      {"\xfe\xff", "UTF-16 text", kUtf16},
      {"PK\x03\x04", "a zip archive or a spreadsheet", "unpack it, or save the sheet as CSV"},
      {"\x93NUMPY", "an array, among tables", "give arrays or tables, not both"},
      {"\x1f\x8b", "compressed twice, or damaged", "unpack it once"},
      {"Obj\x01", "Avro", "save it as Parquet"},
      {"ORC\x00"sv, "ORC", "save it as Parquet"},
      {"", "binary, or UTF-16 text with no byte order mark", kFormats},
  }};
  for (const auto& [magic, what, remedy] : kMagic) {
    if (magic.empty() ? head.contains('\0') : head.starts_with(magic))
      throw Error(Location{path}, "this file is {}", what).with_hint("{}", remedy);
  }
}

// The file's first lines, whole: enough of them to judge by, after those to be skipped.
std::string read_head(const FileInfo& info, const DataOptions& options, Body& body) {
  const auto file = open_contents(info);
  std::string head;
  for (uint64_t size = 64 << 10;; size *= 2) {
    head.resize(std::min(size, info.size));
    file->read_at(0, head);
    refuse_binary(info.path, head);
    // Classic Mac files, which Excel still offers to write, end their lines with CR alone.
    const auto lines = std::ranges::count(head, '\n');
    body.newline = std::ranges::count(head, '\r') > 2 * lines ? '\r' : '\n';
    if (head.size() == info.size) return head + body.newline;
    if (std::ranges::count(head, body.newline) > options.skip_lines + 20 || size > kLongestRow) {
      head.resize(head.rfind(body.newline) + 1);
      if (!head.empty()) return head;
      throw row_too_long({info.path, 1});
    }
  }
}

bool is_libsvm(const FileInfo& file, std::string_view head, char newline,
               const DataOptions& options, const Encoding* known) {
  if (options.format != "auto") return options.format != "csv";
  if (file.path.ends_with(".libsvm") || file.path.ends_with(".svm") || file.path.ends_with(".ffm"))
    return true;
  return LibsvmFormat::recognises(head, newline) ||
         (known != nullptr && known->schema.is_sparse &&
          head.find_first_of(",;") == std::string_view::npos);
}

}  // namespace

std::shared_ptr<const TextFormat> detect_format(const FileInfo& file, const DataOptions& options,
                                                const Encoding* known) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf"sv;
  Body body;
  const std::string head = read_head(file, options, body);
  if (head.starts_with(kByteOrderMark)) body.offset = kByteOrderMark.size();
  for (; std::cmp_less_equal(body.line, options.skip_lines) && body.offset < head.size();
       ++body.line) {
    body.offset += line_size(std::string_view(head).substr(body.offset), body.newline);
  }
  const std::string_view text = std::string_view(head).substr(body.offset);
  if (trim(text).empty()) {
    if (head.size() > file.size) return nullptr;
    throw Error(Location{file.path}, "the file starts with nothing but blank lines");
  }

  if (known != nullptr && !known->schema.shape.empty())
    throw Error(Location{file.path}, "this file is text, but the training data is arrays");
  const bool is_sparse = is_libsvm(file, text, body.newline, options, known);
  if (known != nullptr && known->schema.is_sparse != is_sparse) {
    throw Error(Location{file.path}, "this file is {}, but the training data is {}",
                is_sparse ? "libsvm" : "a table", is_sparse ? "a table" : known->schema.format())
        .with_hint("if that is a wrong guess, set data.format");
  }
  if (is_sparse) {
    const bool names_fields =
        known != nullptr ? known->schema.names_fields
                         : options.format == "libffm" ||
                               (options.format == "auto" && LibsvmFormat::names_fields(text));
    return std::make_shared<LibsvmFormat>(options.first_label("label"), body, names_fields);
  }

  const TextHead table = split_head(file.path, text, body, options);
  const Schema schema = name_columns(file.path, table, options, known, body);
  // Without labels, a row of empty cells is one to score. With them, it is a spreadsheet's gap.
  const bool has_labels =
      known == nullptr || NameIndex(schema.columns).find(options.first_label()).has_value();
  return std::make_shared<CsvFormat>(schema, body, table.dialect, has_labels);
}

}  // namespace fitmill
