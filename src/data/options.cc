#include "fitmill/data/options.h"

#include "fitmill/base/settings.h"

namespace fitmill {

void DataOptions::declare(Settings& settings) {
  settings.add(
      "data.label", label,
      "The label column, or one for each head. libsvm files and pairs of arrays need none.");
  settings.add("data.positive", positive,
               "The positive label, for all heads or for each. Not needed for 0/1, -1/1, "
               "true/false and yes/no.");
  settings
      .add("data.task", task,
           "What the label is, for all heads or for each. Left out, it is `auto`.")
      .one_of({"auto", "binary", "multiclass", "regression"});
  settings.add("data.classes", classes,
               "A multiclass label's classes in order, or their count N for 0 to N - 1. Left out, "
               "they are those of the training rows.");
  settings.add("data.weight", weight,
               "A column that says how much each row counts, in the loss and the metrics.");
  settings.add("data.array", array,
               "The array of an npz file that holds the features, if that is not clear.");
  settings.add("data.format", format, "The format of text files. `csv` covers every delimiter.")
      .one_of({"auto", "csv", "libsvm", "libffm", "jsonl"});
  settings.add(
      "data.delimiter", delimiter,
      "One character, `tab` or `space`. `auto` tells tab, semicolon, comma and bar apart.");
  settings.add("data.header", header, "Whether each file starts with the names of its columns.")
      .one_of({"auto", "true", "false"});
  settings.add("data.names", names, "The columns' names, in place of `c0`, `c1` and so on.");
  settings.add("data.skip_lines", skip_lines, "Lines to skip at the top of each file.")
      .between(0, 10'000);
  settings.add("data.quotes", quotes,
               "Whether a cell in double quotes may hold delimiters and line breaks.");
  settings
      .add("data.decimal", decimal,
           "The decimal mark. `auto` accepts a comma too where the delimiter is a semicolon.")
      .one_of({"auto", ".", ","});
  settings.add("data.null_values", null_values,
               "What marks a missing number or label, besides an empty cell.");
  settings.add("data.encoding", encoding,
               "The encoding of text files, such as `UTF-16` or `Windows-1252`.");
  settings.add("data.partitions", partitions,
               "Folder names such as the `hour` of `hour=1` that are to be features too.");
  settings.add("data.max_bad_rows", max_bad_rows, "How many bad rows to leave out before stopping.")
      .between(0, 1e6);
  settings.add(
      "data.rejects_file", rejects_file,
      "Where those go. Empty means `fitmill-rejected.csv`, in the model dir when training.");
  settings.add("data.min_rows", min_rows, "Stop at once if the data has fewer rows.");
  settings.add("data.require_success", require_success,
               "Stop at once unless each folder of data has a `_SUCCESS` file.");
  settings
      .add("data.max_expansion", max_expansion,
           "How many times its size a file may unpack to, past the first 128 MiB.")
      .between(1, 1e12);
}

void HoldoutOptions::declare(Settings& settings) {
  settings
      .add("valid.fraction", fraction,
           "The share of rows to hold out when there are no validation files. 0 trains on all.")
      .between(0, 0.5);
  settings.add("valid.max_rows", max_rows, "The most rows to hold out.");
  settings.add("valid.time_column", time_column,
               "Hold out the latest rows by this column, of numbers or ISO 8601 times.");
  settings.add("valid.group_column", group_column,
               "Hold out whole groups of rows that share a value in this column.");
}

void CacheOptions::declare(Settings& settings) {
  settings.add("cache.dir", dir,
               "Where encoded rows are kept. Empty means `fitmill` in the XDG cache folder.");
  settings
      .add("cache.max_gigabytes", max_gigabytes,
           "The most that the folder may hold. The oldest files make way. 0 turns the cache off.")
      .between(0, 1e6);
}

}  // namespace fitmill
