#include "jobs/database.h"

#include <sqlite3.h>

#include "fitmill/base/error.h"

namespace fitmill::jobs {

std::string Database::Row::text(int column) const {
  const auto* const bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return {bytes, bytes + sqlite3_column_bytes(statement_, column)};
}

double Database::Row::number(int column) const { return sqlite3_column_double(statement_, column); }

Database::Database(const std::filesystem::path& path)
    : path_(path), handle_(nullptr, sqlite3_close) {
  constexpr int kPatienceMs = 60'000;
  sqlite3* opened = nullptr;
  const int result = sqlite3_open(path.c_str(), &opened);
  handle_.reset(opened);
  check(result);
  sqlite3_busy_timeout(opened, kPatienceMs);
}

void Database::run(const char* sql, std::initializer_list<Value> values,
                   const std::function<void(const Row&)>& on_row) const {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), sql, -1, &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement,
                                                                         sqlite3_finalize);
  for (int index = 1; const Value& value : values) {
    const auto* const text = std::get_if<std::string_view>(&value);
    check(text == nullptr
              ? sqlite3_bind_double(statement, index, std::get<double>(value))
              : sqlite3_bind_text(statement, index, text->data(), text->size(), nullptr));
    ++index;
  }
  int result = 0;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    if (on_row) on_row(Row(statement));
  }
  check(result);
}

void Database::transaction(const std::function<void()>& body) const {
  run("BEGIN IMMEDIATE");
  try {
    body();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return;
  throw Error(Location{path_}, "cannot use the job store: {}", sqlite3_errmsg(handle_.get()))
      .as_failure();
}

}  // namespace fitmill::jobs
