#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "fitmill/base/random.h"

namespace fitmill {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// A fixture with a folder of its own, which also collects the log.
class InFolder : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] std::string path(std::string_view name) const { return folder_ / name; }
  [[nodiscard]] const std::string& logged() const { return log_; }

  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view contents);

 private:
  std::filesystem::path folder_;
  std::string log_;
};

std::string contents_of(const std::filesystem::path& path);

/// The message of the Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// `bytes` with a few random changes, which favour the pieces in `tokens`.
std::string mutate(std::string bytes, std::initializer_list<std::string_view> tokens,
                   Random& random);

/// Calls `attempt` so many times, or for FITMILL_FUZZ_SECONDS if that is set, until the test fails.
void fuzz(size_t times, const std::function<void(Random&)>& attempt);

/// A CSV file of `click,site,user,price`, in which the site and the price tell on the click.
std::string clicks_csv(size_t rows, uint64_t seed);

}  // namespace fitmill
