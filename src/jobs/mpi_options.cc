#include "jobs/mpi_options.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"

namespace fitmill::jobs {

std::vector<std::string> words_of(const std::string& options) {
  if (options.empty()) return {};
  static const RE2 kWord(R"(\s*((?:[^\s'"]|'[^']*'|"[^"]*")+))");
  static const RE2 kQuoted(R"re('([^']*)'|"([^"]*)")re");
  std::vector<std::string> words;
  absl::string_view rest = options;
  for (std::string word; RE2::Consume(&rest, kWord, &word);) {
    RE2::GlobalReplace(&word, kQuoted, R"(\1\2)");
    words.push_back(word);
  }
  if (!trim(rest).empty()) throw Error("mpi_options: a quote is not closed");
  return words;
}

Environment exported_variables(const std::string& options) {
  Environment variables;
  const std::vector<std::string> words = words_of(options);
  for (size_t i = 1; i < words.size(); ++i) {
    if (const size_t equals = words[i].find('=');
        words[i - 1] == "-x" && equals != std::string::npos)
      variables[words[i].substr(0, equals)] = words[i].substr(equals + 1);
  }
  return variables;
}

std::string without_values(const std::string& options, const Environment& variables) {
  std::vector<std::string> words = words_of(options);
  bool has_changed = false;
  for (std::string& word : words) {
    if (const std::string name = word.substr(0, word.find('='));
        name != word && variables.contains(name)) {
      word = name;
      has_changed = true;
    } else if (word.empty() || word.find_first_of(" \t\n\r\f'\"") != std::string::npos) {
      RE2::GlobalReplace(&word, "'", R"('"'"')");
      word = fmt::format("'{}'", word);
    }
  }
  return has_changed ? fmt::to_string(fmt::join(words, " ")) : options;
}

}  // namespace fitmill::jobs
