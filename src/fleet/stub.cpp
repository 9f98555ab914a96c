#include "fleet/stub.hpp"

#include <map>
#include <memory>
#include <ranges>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "record/parts/context.hpp"
#include "store/files/durable_files.hpp"
#include "store/read/file_view.hpp"

namespace reel::fleet {
namespace {

namespace fs = std::filesystem;

/// Creates `table` as `from` has it, with the rows that meet the SQL `condition`.
void copy_table(const sqlite::Database& from, const sqlite::Database& to, const std::string& table,
                const std::string& condition) {
  sqlite::Statement definition(from, "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?");
  if (!definition.with(table).next()) return;
  to.run(definition.text(0));
  const std::vector<char> places(from.columns(table).size(), '?');
  const std::string name = sqlite::identifier(table);
  sqlite::Statement rows(from, fmt::format("SELECT * FROM {} WHERE {}", name, condition));
  const std::string sql = fmt::format("INSERT INTO {} VALUES ({})", name, fmt::join(places, ", "));
  // Not a Statement, which takes only as many values as the compiler can count.
  sqlite3_stmt* insert = nullptr;
  to.check(sqlite3_prepare_v2(to.get(), sql.c_str(), -1, &insert, nullptr));
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(insert, sqlite3_finalize);
  while (rows.next()) {
    for (int i = 0; i < std::ssize(places); ++i) to.check(sqlite3_bind_value(insert, i + 1, rows.value(i)));
    sqlite3_step(insert);
    to.check(sqlite3_reset(insert));  // It repeats the step's failure.
  }
}

void write_stub(const fs::path& file, const fs::path& stub) {
  record::Context context;
  context.read(file, record::Context::Extent::all);
  std::map<std::string, std::vector<std::int64_t>> kept = context.ids();
  const store::FileView view(file);
  const sqlite::Database& from = view.database();
  const sqlite::Database to(stub, {.access = sqlite::Access::create});
  to.execute("PRAGMA page_size = 1024; PRAGMA journal_mode = OFF; BEGIN");
  std::string envelopes = "0";
  for (const store::StoredStream& stream : view.streams()) {
    const std::string& name = stream.totals.name;
    const std::string is_kept = fmt::format("id IN ({})", fmt::join(kept[name], ", "));
    // The last row's time tells whether the stream has been heard since a pause.
    copy_table(from, to, name, fmt::format("{} OR id = {}", is_kept, stream.last_id));
    copy_table(from, to, name + "_blob", is_kept);
    if (kept[name].empty()) continue;
    envelopes += fmt::format(
        ", {}",
        fmt::join(from.texts(fmt::format("SELECT reel_arrival FROM {} WHERE {}", sqlite::identifier(name), is_kept)),
                  ", "));
  }
  for (const std::string& table :
       from.texts("SELECT name FROM sqlite_master WHERE name = '_streams' OR name GLOB '_reel_*'")) {
    copy_table(from, to, table,
               table == "_reel_envelopes"   ? fmt::format("arrival IN ({})", envelopes)
               : table == "_reel_set_aside" ? "0"
                                            : "1");
  }
  to.execute("COMMIT");
}

/// A restart reads the last part, and those before it back to one that has streams.
void prune_stubs(const std::map<std::uint64_t, fs::path>& stubs) {
  int with_streams = 0;
  for (const auto& [number, stub] : std::views::reverse(stubs)) {
    try {
      if (with_streams < 2) {
        with_streams += store::FileView(stub).streams().empty() ? 0 : 1;
        continue;
      }
    } catch (const Error& error) {
      if (error.code() != Errc::damaged) throw;  // A damaged one is of no use.
    }
    sqlite::remove_if_present(stub);
  }
}

}  // namespace

void leave_stub(const fs::path& file, const store::Receipts& receipts, const std::string& id, std::uint64_t number) {
  const fs::path stub = receipts.stub(id, number);
  if (!sqlite::is_present(stub)) {
    const fs::path draft = stub.parent_path() / "draft";
    sqlite::remove_if_present(draft);
    write_stub(file, draft);
    store::rename_database(draft, stub);
  }
  prune_stubs(receipts.stubs(id));
}

}  // namespace reel::fleet
