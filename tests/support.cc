#include "support.h"

#include <cmath>
#include <fstream>
#include <random>

#include "fitmill/base/error.h"
#include "fitmill/base/file.h"
#include "fitmill/base/log.h"
#include "fitmill/base/process.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/text.h"

namespace fitmill {

void InFolder::SetUp() {
  folder_ = std::filesystem::temp_directory_path() /
            fmt::format("fitmill-test-{:x}", std::random_device()());
  std::filesystem::create_directory(folder_);
  log::redirect([this](std::string_view message) { log_ += fmt::format("{}\n", message); });
}

void InFolder::TearDown() {
  log::redirect(nullptr);
  std::filesystem::remove_all(folder_);
}

std::string InFolder::write(std::string_view name, std::string_view contents) {
  make_folder((folder_ / name).parent_path());
  std::ofstream(folder_ / name, std::ios::binary) << contents;
  return path(name);
}

std::string contents_of(const std::filesystem::path& path) {
  return File(path).read_all(UINT32_MAX);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string mutate(std::string bytes, std::initializer_list<std::string_view> tokens,
                   Random& random) {
  for (uint64_t changes = 1 + random.below(4); changes > 0; --changes) {
    const size_t at = random.below(bytes.size() + 1);
    const std::string_view token = tokens.begin()[random.below(tokens.size())];
    switch (random.below(12)) {
      case 0:
        bytes.resize(at);
        break;
      case 1:
        bytes.replace(at, 1, 1, static_cast<char>(random.next()));
        break;
      case 2:
        bytes.insert(at, bytes.substr(random.below(bytes.size() + 1), random.below(30)));
        break;
      case 3:
      case 4:
        bytes.erase(at, random.below(8));
        break;
      default:
        bytes.replace(at, random.below(2), token);
    }
  }
  return bytes;
}

void fuzz(size_t times, const std::function<void(Random&)>& attempt) {
  const auto seconds = parse<double>(own_environment()["FITMILL_FUZZ_SECONDS"]);
  Random random(1);
  const Stopwatch clock;
  size_t done = 0;
  for (; (seconds ? clock.seconds() < *seconds : done < times) && !testing::Test::HasFailure();
       ++done)
    attempt(random);
  if (seconds) fmt::println("{} inputs", with_commas(done));
}

std::string clicks_csv(size_t rows, uint64_t seed) {
  Random random(seed);
  std::string text = "click,site,user,price\n";
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t site = random.below(8);
    const double price = random.below(10000) / 100.0;
    const double logit = (site % 2 == 0 ? 1 : -2) + (price - 50) / 40;
    const bool click = random.below(1000) < 1000 / (1 + std::exp(-logit));
    text += fmt::format("{:d},s{},u{},{}\n", click, site, random.below(rows / 4 + 1), price);
  }
  return text;
}

}  // namespace fitmill
