#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fitmill/data/table_writer.h"
#include "fitmill/runtimes/runtime.h"

namespace fitmill {

struct FileScoring {
  /// How to read the files. The model does not get the columns that `label` names.
  DataOptions data;
  /// Columns to copy to the output. A model that takes a row's values with no names does not get
  /// them.
  std::vector<std::string> keep;
  bool verbatim = false;
  /// How a script gets the rows of a table: `text/csv` with no header, or `application/json` as a
  /// list of objects. Arrays go as npy.
  std::string content_type = "text/csv";
  /// 0 means one for each core, or for each of a script's workers.
  size_t threads = 0;
  OutputFormat format = OutputFormat::kCsv;
};

/// Hands `write` a file, piece by piece, with a row for each row of the data, in order.
/// Returns how many rows there were.
uint64_t predict_files(const LoadedModel& model, const std::vector<std::string>& data,
                       const FileScoring& options,
                       const std::function<void(std::string_view)>& write);

}  // namespace fitmill
