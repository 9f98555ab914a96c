#include "tools/program.hpp"

#include <csignal>
#include <numeric>

#include <sqlite3.h>
#include <unistd.h>

#include "files/summary.hpp"
#include "os/error.hpp"
#include "reel/recording.hpp"

namespace reel::test {
namespace {

Arguments joined(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

using Connection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

Connection connect(const char* file) {
  sqlite3* handle = nullptr;
  sqlite3_open(file, &handle);
  return {handle, sqlite3_close};
}

}  // namespace

Arguments reel_command(const Arguments& arguments) { return joined({REEL_PROGRAM}, arguments); }

std::function<int()> reel_after(const std::function<void()>& prepare, const Arguments& arguments) {
  return [prepare, command = reel_command(arguments)]() mutable -> int {
    prepare();
    std::vector<char*> argv(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
    ::execv(argv[0], argv.data());
    throw os::system_error("cannot run " + command[0]);
  };
}

Finished run_reel(const Arguments& arguments) {
  Process process(reel_command(arguments));
  const int status = process.wait();
  return {.status = status, .out = process.out(), .err = process.err()};
}

std::string expect_success(const Arguments& arguments) {
  const Finished finished = run_reel(arguments);
  EXPECT_EQ(finished.status, 0) << testing::PrintToString(arguments) << '\n' << finished.out << finished.err;
  return finished.out;
}

std::string output_file() { return scratch() / "run.db"; }

Arguments record_arguments(const Arguments& more) {
  // The default queues would not fit into a container's 64 MiB of /dev/shm.
  return joined({"record", "-o", output_file(), "--json", "--queue-size", "2MiB", "--queue-messages", "1024"}, more);
}

RecordProcess::RecordProcess(const Arguments& more) : Process(reel_command(record_arguments(more))) {
  if (!prints("ready")) throw std::runtime_error("the recorder did not start: " + err());
}

int RecordProcess::interrupt() {
  signal(SIGINT);
  return wait();
}

bool rows_reach(std::uint64_t rows) {
  return eventually([&] { return cli::totals(Recording(output_file()).report()).rows >= rows; });
}

std::vector<std::uint64_t> stored_counters(const std::filesystem::path& file, const std::string& stream) {
  std::vector<std::uint64_t> counters;
  const auto collect = [&](const Row& row) {
    counters.push_back(counter_of(row.payload));
    return true;
  };
  Recording(file).read(collect, {.select = {.streams = {stream}}});
  return counters;
}

std::vector<std::uint64_t> first_counters(std::uint64_t count) {
  std::vector<std::uint64_t> counters(count);
  std::iota(counters.begin(), counters.end(), 0);
  return counters;
}

std::string field(const std::string& json, const std::string& path) {
  const Connection connection = connect(":memory:");
  sqlite3_stmt* handle = nullptr;
  sqlite3_prepare_v2(connection.get(),
                     "SELECT iif(json_type(?1, ?2) IN ('true', 'false'), json_type(?1, ?2), json_extract(?1, ?2))", -1,
                     &handle, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> query(handle, sqlite3_finalize);
  const std::string from_root = "$." + path;
  sqlite3_bind_text(handle, 1, json.c_str(), -1, nullptr);
  sqlite3_bind_text(handle, 2, from_root.c_str(), -1, nullptr);
  if (sqlite3_step(handle) != SQLITE_ROW || sqlite3_column_type(handle, 0) == SQLITE_NULL) {
    throw std::runtime_error("there is no " + path + " in: " + json);
  }
  return reinterpret_cast<const char*>(sqlite3_column_text(handle, 0));
}

double number(const std::string& json, const std::string& path) { return std::stod(field(json, path)); }

void execute_sql(const std::filesystem::path& file, const std::string& sql) {
  const Connection connection = connect(file.c_str());
  ASSERT_EQ(sqlite3_exec(connection.get(), sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
      << sqlite3_errmsg(connection.get());
}

}  // namespace reel::test
