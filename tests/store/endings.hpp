#pragma once

// Each way in which a recording can be left behind.

#include <map>

#include <unistd.h>

#include "store/fixtures.hpp"
#include "support/process.hpp"

namespace reel::test {

/// Every ending's file has this many rows in the stream `imu`, whose payloads count from 0.
inline constexpr int ending_rows = 3;

/// Runs `sql` in a process that then dies without closing.
inline void crash_after(const std::filesystem::path& file, const std::string& sql) {
  Process process([&]() -> int {
    const Foreign connection(file);
    connection.execute(sql);
    ::_exit(0);
  });
  ASSERT_EQ(process.wait(), 0) << process.err();
}

/// Leaves a transaction half done, so that the database alone is wrong.
inline void crash_with_hot_journal(const std::filesystem::path& file) {
  const Bytes committed = read_file(file);
  crash_after(file,
              "PRAGMA journal_mode = DELETE; PRAGMA cache_size = 1; BEGIN; DELETE FROM imu; UPDATE imu_blob SET data = "
              "zeroblob(20000); CREATE TABLE more AS SELECT zeroblob(20000)");
  Bytes now = read_file(file);
  now.resize(committed.size());
  ASSERT_NE(now, committed);
}

/// What dimos does to record, without closing.
inline std::string dimos_sql() {
  return R"(PRAGMA journal_mode = WAL;
      CREATE TABLE _streams (name TEXT PRIMARY KEY, config TEXT NOT NULL);
      INSERT INTO _streams VALUES ('imu', '{"payload_module": "dimos.msgs.sensor_msgs.Imu.Imu", "codec_id": "lcm"}');
      CREATE TABLE imu (id INTEGER PRIMARY KEY AUTOINCREMENT, ts REAL NOT NULL, value NUMERIC, pose_x REAL, pose_y REAL,
                        pose_z REAL, pose_qx REAL, pose_qy REAL, pose_qz REAL, pose_qw REAL, tags BLOB);
      CREATE TABLE imu_blob (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
      INSERT INTO imu (ts) VALUES (1), (2), (3);
      INSERT INTO imu_blob VALUES (1, x'0000000000000000'), (2, x'0100000000000000'), (3, x'0200000000000000'))";
}

struct Ending {
  std::string name;
  State state;
  void (*make)(const std::filesystem::path& file);

  /// Makes it in a folder of its own.
  [[nodiscard]] std::filesystem::path create() const {
    const std::filesystem::path file = scratch() / name / "run.db";
    std::filesystem::remove_all(file.parent_path());
    std::filesystem::create_directory(file.parent_path());
    make(file);
    return file;
  }
};

inline std::vector<Ending> endings() {
  using Path = const std::filesystem::path&;
  return {
      {"closed", State::closed, [](Path file) { record(file, ending_rows); }},
      {"opened_by_dimos", State::closed,
       [](Path file) {
         record(file, ending_rows);
         Foreign(file).execute("PRAGMA journal_mode = WAL");
       }},
      {"held_by_reader", State::closed,
       [](Path file) {
         store::Writer writer(file, {});
         const sqlite::Database reader(file, {});
         reader.execute("BEGIN; SELECT * FROM _streams");
         Feed feed;
         for (int i = 0; i < ending_rows; ++i) feed.add(imu);
         feed.close(writer);
         ASSERT_TRUE(writer.sidecars_remain());
       }},
      {"failed", State::failed,
       [](Path file) {
         store::Writer writer(file, {});
         Feed feed;
         for (int i = 0; i < ending_rows; ++i) feed.add(imu);
         feed.close(writer, "the disk broke");
       }},
      {"crashed", State::unclean, [](Path file) { record(file, ending_rows, false); }},
      {"crashed_without_index", State::unclean,
       [](Path file) {
         record(file, ending_rows, false);
         std::filesystem::remove(file.native() + "-shm");
       }},
      {"hot_journal", State::unclean,
       [](Path file) {
         record(file, ending_rows, false);
         Foreign(file).execute("PRAGMA journal_mode = DELETE");
         crash_with_hot_journal(file);
       }},
      {"dimos_closed", State::closed, [](Path file) { Foreign(file).execute(dimos_sql()); }},
      {"dimos_crashed", State::unclean, [](Path file) { crash_after(file, dimos_sql()); }},
  };
}

inline Ending ending(std::string_view name) {
  const std::vector<Ending> all = endings();
  return all.at(std::ranges::find(all, name, &Ending::name) - all.begin());
}

/// The names in the folder of `file`, with a hash of each regular file but a WAL's index, which any reader may rebuild.
inline std::map<std::string, std::uint64_t> fingerprint(const std::filesystem::path& file) {
  std::map<std::string, std::uint64_t> hashes;
  for (const std::string& name : files_in(file.parent_path())) {
    const std::filesystem::path path = file.parent_path() / name;
    const bool counts = std::filesystem::is_regular_file(path) && !name.ends_with("-shm");
    hashes[name] = counts ? store::checksum(0, read_file(path)) : 0;
  }
  return hashes;
}

}  // namespace reel::test
