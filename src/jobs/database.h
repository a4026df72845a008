#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace fitmill::jobs {

/// A connection to an SQLite file. It waits for other writers. Failures throw Error.
class Database {
 public:
  using Value = std::variant<std::string_view, double>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

    [[nodiscard]] std::string text(int column) const;
    [[nodiscard]] double number(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  explicit Database(const std::filesystem::path& path);

  /// Runs one statement, with `values` for its question marks.
  void run(const char* sql, std::initializer_list<Value> values = {},
           const std::function<void(const Row&)>& on_row = {}) const;

  /// Runs `body` as the only writer. If it throws, nothing has changed.
  void transaction(const std::function<void()>& body) const;

 private:
  void check(int result) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace fitmill::jobs
