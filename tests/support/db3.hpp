#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "sqlite/database.hpp"

namespace reel::test {

/// Writes a `.db3` with SQLite, in one of the four versions of rosbag2's schema. Any WAL stays as it is at the end.
class Db3Writer {
 public:
  explicit Db3Writer(const std::filesystem::path& path, int version = 4,
                     const std::string& pragmas = "PRAGMA journal_mode = MEMORY")
      : database_(path, {.access = sqlite::Access::create}), version_(version) {
    sql("PRAGMA synchronous = OFF; " + pragmas);
    sql("CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT, serialization_format TEXT" +
        std::string(version >= 2 ? ", offered_qos_profiles TEXT" : "") +
        (version >= 4 ? ", type_description_hash TEXT)" : ")"));
    sql("CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB)");
    if (version < 2) return;
    sql("CREATE INDEX timestamp_idx ON messages (timestamp ASC)");
    if (version < 3) return;
    sql("CREATE TABLE metadata(id INTEGER PRIMARY KEY, metadata_version INTEGER, metadata TEXT);"
        "CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT)");
    database_.run("INSERT INTO schema VALUES (?, 'jazzy')", std::int64_t{version});
    if (version < 4) return;
    sql("CREATE TABLE message_definitions(id INTEGER PRIMARY KEY, topic_type TEXT, encoding TEXT, "
        "encoded_message_definition TEXT, type_description_hash TEXT)");
  }

  void sql(const std::string& statements) const { database_.execute(statements); }

  /// Their ids count from 1.
  void topic(std::string_view name, std::string_view type, std::string_view qos = "",
             std::string_view hash = "") const {
    if (version_ == 1) return database_.run("INSERT INTO topics VALUES (NULL, ?, ?, 'cdr')", name, type);
    if (version_ < 4) return database_.run("INSERT INTO topics VALUES (NULL, ?, ?, 'cdr', ?)", name, type, qos);
    database_.run("INSERT INTO topics VALUES (NULL, ?, ?, 'cdr', ?, ?)", name, type, qos, hash);
  }

  void definition(std::string_view type, std::string_view language, std::string_view text) const {
    database_.run("INSERT INTO message_definitions VALUES (NULL, ?, ?, ?, '')", type, language, text);
  }

  void message(std::int64_t topic, std::int64_t time_ns, ByteView payload) const {
    database_.run("INSERT INTO messages VALUES (NULL, ?, ?, ?)", topic, time_ns, payload);
  }

 private:
  sqlite::Database database_;
  int version_;
};

}  // namespace reel::test
