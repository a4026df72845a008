// Prints how long `Predictor::predict` takes on the rows of a click log, a few rows to a call. Best
// of three.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <ranges>

#include "fitmill/base/progress.h"
#include "fitmill/bundle/predictor.h"

using Row = std::vector<std::string>;

// fitmill-score MODEL LOG ROWS_IN_A_CALL
int main(int /*count*/, char** arguments) {
  const fitmill::Predictor model(arguments[1]);
  std::vector<Row> rows;
  std::ifstream log(arguments[2]);
  for (std::string line; std::getline(log, line);)
    rows.push_back(std::ranges::to<Row>(std::views::split(line, '\t')));
  Row columns;
  for (size_t i = 0; i < rows.at(0).size(); ++i) columns.push_back(fmt::format("c{}", i));
  const auto calls = std::ranges::to<std::vector<std::vector<Row>>>(
      std::views::chunk(rows, std::stol(arguments[3])));

  size_t scored = 0;
  double best = INFINITY;
  for (int run = 0; run < 3; ++run) {
    const fitmill::Stopwatch clock;
    scored = 0;
    for (const std::vector<Row>& call : calls) scored += model.predict(columns, call).size();
    best = std::min(best, clock.seconds());
  }
  fmt::println(R"({{"rows": {}, "seconds": {}}})", scored, best);
}
