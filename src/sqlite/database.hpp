#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sqlite3.h>

#include "os/text.hpp"
#include "reel/bytes.hpp"
#include "reel/error.hpp"

namespace reel::sqlite {

/// An Error that keeps SQLite's extended result code.
class SqliteError : public Error {
 public:
  SqliteError(Errc code, const std::string& message, int result) : Error(code, message), result_(result) {}
  [[nodiscard]] int result() const noexcept { return result_; }

 private:
  int result_;
};

[[nodiscard]] constexpr bool is_busy(int result) { return (result & 0xff) == SQLITE_BUSY; }

/// `name` as an SQL identifier, whatever it holds.
[[nodiscard]] std::string identifier(std::string_view name);

enum class Access { read, write, create };

struct OpenOptions {
  Access access = Access::read;
  std::string vfs;       ///< Empty for the default one.
  std::string shown_as;  ///< What errors call the file, if not by its path.
};

/// One connection, for one thread at a time. It never checkpoints on closing. Failures throw SqliteError.
class Database {
 public:
  /// Reads nothing yet. `file` is absolute.
  Database(const std::filesystem::path& file, const OpenOptions& options);
  // Statements point to their database.
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  [[nodiscard]] sqlite3* get() const { return handle_.get(); }
  /// The file's name, fit for a message.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::filesystem::path path() const { return sqlite3_db_filename(get(), "main"); }
  /// SQLite's own handle of the database, or of its WAL or journal; null if that is not open. Opening and closing a
  /// descriptor of our own would drop the process's locks.
  [[nodiscard]] sqlite3_file* main_file() const { return file(SQLITE_FCNTL_FILE_POINTER); }
  [[nodiscard]] sqlite3_file* journal_file() const { return file(SQLITE_FCNTL_JOURNAL_POINTER); }

  /// The names of a table's columns; empty if there is no such table.
  [[nodiscard]] std::vector<std::string> columns(const std::string& table) const;
  [[nodiscard]] bool has_table(const std::string& table) const { return !columns(table).empty(); }
  [[nodiscard]] bool has_column(const std::string& table, std::string_view column) const;
  /// The largest `id` in a table; 0 if it has no rows.
  [[nodiscard]] std::int64_t last_id(std::string_view table) const;
  /// What its pages take, once any WAL is copied into it.
  [[nodiscard]] std::int64_t bytes() const;

  /// Runs `PRAGMA text` to its end, and gives its value; empty if it has none.
  [[nodiscard]] std::string pragma(const std::string& text) const;
  void execute(const std::string& sql) const;
  /// The same, but false if another connection's lock is in the way.
  [[nodiscard]] bool try_execute(const char* sql) const;
  /// Executes one statement that has parameters, and returns no rows.
  template <typename... Values>
  void run(std::string_view sql, const Values&... values) const;
  /// Writes over a blob that has the size of `bytes`. Call it inside a write transaction.
  void fill_blob(const std::string& table, const char* column, std::int64_t id, ByteView bytes) const;
  /// One column of all the rows of `sql`.
  [[nodiscard]] std::vector<std::string> texts(std::string_view sql, int column = 0) const;
  void check(int result) const {
    if (result != SQLITE_OK) throw error(result);
  }
  [[nodiscard]] SqliteError error(int result) const;

 private:
  [[nodiscard]] sqlite3_file* file(int control) const;
  [[nodiscard]] int system_errno(int result) const;

  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> handle_{nullptr, sqlite3_close_v2};
  std::string name_;
  Access access_;
};

/// Whether `file` starts as a SQLite database does. It keeps the locks that this process has on it.
[[nodiscard]] bool is_database(const std::filesystem::path& file);

/// The descriptor behind a Database's main_file() or journal_file(), which is at `path`, to be used but never closed.
/// -1 unless the stock VFS is at the bottom of it.
[[nodiscard]] int descriptor_of(sqlite3_file* file, const std::filesystem::path& path);

/// A prepared statement. Its database must outlive it. Unsigned numbers are stored as their 64 bits.
class Statement {
 public:
  Statement(const Database& database, std::string_view sql);

  /// Starts over with these parameters. Text and blobs are not copied: keep them until the last next().
  template <typename... Values>
  Statement& with(const Values&... values) {
    reset();
    int index = 0;
    (bind(++index, values), ...);
    return *this;
  }
  /// Executes a statement that returns no rows.
  template <typename... Values>
  void run(const Values&... values) {
    with(values...).next();
  }
  /// Moves to the next row; false after the last. A column's view lasts until then.
  bool next();
  /// Executes a query for one number, such as a count; 0 for NULL.
  [[nodiscard]] std::uint64_t only_number() { return next() ? number(0) : 0; }
  /// Lets go of the current row.
  void reset() { sqlite3_reset(get()); }

  [[nodiscard]] int type(int column) const { return sqlite3_column_type(get(), column); }
  [[nodiscard]] bool is_null(int column) const { return type(column) == SQLITE_NULL; }
  [[nodiscard]] std::int64_t integer(int column) const { return sqlite3_column_int64(get(), column); }
  [[nodiscard]] std::uint64_t number(int column) const { return static_cast<std::uint64_t>(integer(column)); }
  [[nodiscard]] std::optional<std::uint64_t> optional_number(int column) const;
  [[nodiscard]] double real(int column) const { return sqlite3_column_double(get(), column); }
  [[nodiscard]] std::optional<double> optional_real(int column) const;
  [[nodiscard]] ByteView blob(int column) const;
  [[nodiscard]] std::string_view text(int column) const { return os::text_of(blob(column)); }
  /// To bind to another statement, whatever its type.
  [[nodiscard]] sqlite3_value* value(int column) const { return sqlite3_column_value(get(), column); }

 private:
  [[nodiscard]] sqlite3_stmt* get() const { return handle_.get(); }
  void bind(int index, std::int64_t value) { database_->check(sqlite3_bind_int64(get(), index, value)); }
  void bind(int index, std::uint64_t value) { bind(index, static_cast<std::int64_t>(value)); }
  void bind(int index, double value) { database_->check(sqlite3_bind_double(get(), index, value)); }
  void bind(int index, std::string_view value);
  void bind(int index, ByteView value);
  void bind(int index, const sqlite3_value* value) { database_->check(sqlite3_bind_value(get(), index, value)); }
  template <typename Value>
  void bind(int index, const std::optional<Value>& value) {
    value ? bind(index, *value) : database_->check(sqlite3_bind_null(get(), index));
  }

  const Database* database_;
  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> handle_{nullptr, sqlite3_finalize};
};

template <typename... Values>
void Database::run(std::string_view sql, const Values&... values) const {
  Statement(*this, sql).run(values...);
}

}  // namespace reel::sqlite
