#include "sqlite/database.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <system_error>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "sqlite/fork_guard.hpp"
#include "sqlite/vfs/shim_vfs.hpp"

namespace reel::sqlite {
namespace {

std::string uri(const std::filesystem::path& file) {
  std::string result = "file://";
  for (const char c : file.native()) {
    result += c == '%' || c == '?' || c == '#' ? fmt::format("%{:02x}", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

struct Diagnosis {
  Errc code;
  std::string_view advice;
};

Diagnosis diagnose_write(int result, int error) {
  if ((result & 0xff) == SQLITE_FULL || error == ENOSPC || error == EDQUOT) {
    return {Errc::no_space, "free some space there, or write to another disk"};
  }
  if (is_busy(result)) return {Errc::write_failed, "close the other program that has it open"};
  if ((result & 0xff) == SQLITE_CANTOPEN) return {Errc::write_failed, "check that its folder is writable"};
  if ((result & 0xff) == SQLITE_CORRUPT) return {Errc::write_failed, "the file is damaged, so write to a new one"};
  if (error == EFBIG) return {Errc::write_failed, "raise `ulimit -f`, or use a file system that takes larger files"};
  return {Errc::write_failed, "check the disk and the kernel's log"};
}

Diagnosis diagnose_read(int result) {
  // From 3.45 on, SQLite reads long blobs past its cache, and so meets the end of a file that is cut short.
  switch (result == SQLITE_IOERR_SHORT_READ ? SQLITE_CORRUPT : result & 0xff) {
    case SQLITE_NOTADB:
      return {Errc::damaged, "check the path"};
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:  // Our SQL is fixed, so a table is not what the format says.
      return {Errc::damaged, "it is damaged or incomplete; copy it again, together with any -wal or -journal file"};
    case SQLITE_BUSY:
      return {Errc::in_use, "try again when the program that holds its lock is done"};
    case SQLITE_CANTOPEN:
      return {Errc::system, "check the permissions of the file and of any -wal, -shm or -journal file beside it"};
    case SQLITE_READONLY:
      return {Errc::system, "the file's writer has crashed; try again"};
    default:
      return {Errc::system, "check the disk and the kernel's log"};
  }
}

}  // namespace

std::string identifier(std::string_view name) {
  std::string result = "\"";
  for (const char c : name) result.append(c == '"' ? 2 : 1, c);
  return result + '"';
}

Database::Database(const std::filesystem::path& file, const OpenOptions& options)
    : name_(os::printable(options.shown_as.empty() ? file.native() : options.shown_as)), access_(options.access) {
  guard_sqlite_against_forks();
  const int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE |
                    (access_ == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) |
                    (access_ == Access::create ? SQLITE_OPEN_CREATE : 0);
  sqlite3* handle = nullptr;
  const int result =
      sqlite3_open_v2(uri(file).c_str(), &handle, flags, options.vfs.empty() ? nullptr : options.vfs.c_str());
  handle_.reset(handle);
  check(result);
  // That checkpoint would hide its errors, and would trust a WAL whose sync has failed.
  check(sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr));
  // A build of SQLite or an extension can make it the default. It forbids writing the schema and the R*Tree's own
  // tables, and ignores `journal_mode = OFF`.
  if (access_ != Access::read) check(sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 0, nullptr));
}

bool is_database(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return false;
  std::optional<Database> database;
  try {
    database.emplace(std::filesystem::absolute(file), OpenOptions{});
  } catch (const Error&) {
    if (std::filesystem::is_regular_file(file, ignored)) throw;
    return false;  // It has just been renamed.
  }
  std::array<char, 16> start{};
  sqlite3_file* opened = database->main_file();
  return opened != nullptr && opened->pMethods->xRead(opened, start.data(), start.size(), 0) == SQLITE_OK &&
         std::string_view(start.data(), start.size() - 1) == "SQLite format 3";
}

int descriptor_of(sqlite3_file* file, const std::filesystem::path& path) {
  // SQLite has no call for this. Its unixFile has long begun this way, and the result is checked against the path.
  struct UnixFile {
    const void* methods;
    const void* vfs;
    const void* inode;
    int descriptor;
  } head{};
  file = ShimVfs::innermost(file);
  if (file == nullptr) return -1;
  std::memcpy(&head, static_cast<const void*>(file), sizeof head);
  return os::is_at(head.descriptor, path) ? head.descriptor : -1;
}

std::vector<std::string> Database::columns(const std::string& table) const {
  // PRAGMA table_info also answers for SQLite's built-in tables, such as dbstat, and an ordinary table may have such a
  // name.
  execute("SELECT 1 FROM sqlite_master LIMIT 0");  // The next call would not notice another connection's new table.
  const int found =
      sqlite3_table_column_metadata(get(), "main", table.c_str(), nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  if (found == SQLITE_ERROR) return {};
  check(found);
  return texts(fmt::format("PRAGMA table_info({})", identifier(table)), 1);
}

std::vector<std::string> Database::texts(std::string_view sql, int column) const {
  std::vector<std::string> values;
  for (Statement rows(*this, sql); rows.next();) values.emplace_back(rows.text(column));
  return values;
}

bool Database::has_column(const std::string& table, std::string_view column) const {
  return std::ranges::count(columns(table), column) > 0;
}

std::int64_t Database::last_id(std::string_view table) const {
  Statement last(*this, "SELECT max(id) FROM " + identifier(table));
  last.next();
  return last.integer(0);
}

// Not from the built-in tables of these names, which an ordinary table can hide.
std::int64_t Database::bytes() const { return std::stoll(pragma("page_count")) * std::stoll(pragma("page_size")); }

void Database::fill_blob(const std::string& table, const char* column, std::int64_t id, ByteView bytes) const {
  sqlite3_blob* opened = nullptr;
  check(sqlite3_blob_open(get(), "main", table.c_str(), column, id, 1, &opened));
  std::unique_ptr<sqlite3_blob, decltype(&sqlite3_blob_close)> blob(opened, sqlite3_blob_close);
  check(sqlite3_blob_write(opened, bytes.data(), static_cast<int>(bytes.size()), 0));
  check(sqlite3_blob_close(blob.release()));
}

std::string Database::pragma(const std::string& text) const {
  std::string value;
  // What it changes is written, or fails to be, in the last step.
  for (Statement rows(*this, "PRAGMA " + text); rows.next();) value = rows.text(0);
  return value;
}

void Database::execute(const std::string& sql) const {
  check(sqlite3_exec(get(), sql.c_str(), nullptr, nullptr, nullptr));
}

bool Database::try_execute(const char* sql) const {
  const int result = sqlite3_exec(get(), sql, nullptr, nullptr, nullptr);
  if (is_busy(result)) return false;
  check(result);
  return true;
}

sqlite3_file* Database::file(int control) const {
  sqlite3_file* result = nullptr;
  sqlite3_file_control(get(), "main", control, static_cast<void*>(&result));
  return result != nullptr && result->pMethods != nullptr ? result : nullptr;
}

int Database::system_errno(int result) const {
  if ((result & 0xff) == SQLITE_CANTOPEN) return sqlite3_system_errno(get());
  if ((result & 0xff) != SQLITE_IOERR) return 0;
  // sqlite3_system_errno() misses the failures of a commit, but the files remember theirs.
  for (sqlite3_file* open : {journal_file(), main_file()}) {
    int error = 0;
    // A journal in memory has no such method.
    if (open == nullptr || open->pMethods->xFileControl == nullptr) continue;
    open->pMethods->xFileControl(open, SQLITE_FCNTL_LAST_ERRNO, &error);
    if (error != 0) return error;
  }
  return 0;
}

SqliteError Database::error(int result) const {
  std::string reason = os::printable(sqlite3_extended_errcode(get()) == result ? sqlite3_errmsg(get())  //
                                                                               : sqlite3_errstr(result));
  const int error = system_errno(result);
  if (error != 0) reason += fmt::format(" ({})", std::generic_category().message(error));
  const bool reading = access_ == Access::read;
  const Diagnosis diagnosis = reading ? diagnose_read(result) : diagnose_write(result, error);
  const std::string_view verb = reading ? "read" : result == SQLITE_IOERR_FSYNC ? "sync" : "write";
  return {diagnosis.code, fmt::format("cannot {} {}: {}; {}", verb, name_, reason, diagnosis.advice), result};
}

Statement::Statement(const Database& database, std::string_view sql) : database_(&database) {
  sqlite3_stmt* handle = nullptr;
  database.check(sqlite3_prepare_v2(database.get(), sql.data(), static_cast<int>(sql.size()), &handle, nullptr));
  handle_.reset(handle);
}

bool Statement::next() {
  const int result = sqlite3_step(get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) throw database_->error(result);
  return result == SQLITE_ROW;
}

std::optional<std::uint64_t> Statement::optional_number(int column) const {
  return is_null(column) ? std::nullopt : std::optional(number(column));
}

std::optional<double> Statement::optional_real(int column) const {
  return is_null(column) ? std::nullopt : std::optional(real(column));
}

ByteView Statement::blob(int column) const {
  const void* data = sqlite3_column_blob(get(), column);
  return {static_cast<const std::byte*>(data), static_cast<std::size_t>(sqlite3_column_bytes(get(), column))};
}

// An empty view may have a null pointer, which would bind NULL.
void Statement::bind(int index, std::string_view value) {
  const char* data = value.empty() ? "" : value.data();
  database_->check(sqlite3_bind_text64(get(), index, data, value.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Statement::bind(int index, ByteView value) {
  const void* data = value.empty() ? static_cast<const void*>("") : value.data();
  database_->check(sqlite3_bind_blob64(get(), index, data, value.size(), SQLITE_STATIC));
}

}  // namespace reel::sqlite
