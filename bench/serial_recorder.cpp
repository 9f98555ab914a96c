#include "serial_recorder.hpp"

#include <map>

#include <fmt/format.h>

#include "codec/registry.hpp"
#include "sqlite/database.hpp"
#include "store/format/tags.hpp"
#include "subscribe.hpp"

namespace reel::bench {
namespace {

using sqlite::Database;
using sqlite::Statement;

constexpr const char* settings = R"(
PRAGMA page_size = 4096;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA wal_autocheckpoint = 1000;
CREATE TABLE _streams (name TEXT PRIMARY KEY, config TEXT NOT NULL);
)";

// Tags are text, because SQLite before 3.45 has no JSONB.
constexpr const char* stream_schema = R"(
CREATE TABLE {0} (
  id INTEGER PRIMARY KEY AUTOINCREMENT, ts REAL NOT NULL, value NUMERIC,
  pose_x REAL, pose_y REAL, pose_z REAL, pose_qx REAL, pose_qy REAL, pose_qz REAL, pose_qw REAL,
  tags BLOB DEFAULT '{{}}');
CREATE TABLE {0}_blob (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE VIRTUAL TABLE {0}_rtree USING rtree(id, x_min, x_max, y_min, y_max, z_min, z_max);
CREATE INDEX {0}_tag_reception_ts ON {0} (json_extract(tags, '$.reception_ts'));
INSERT INTO _streams VALUES ('{0}', json_object('payload_module', '{1}', 'codec_id', '{2}'));
)";

class SerialWriter {
 public:
  explicit SerialWriter(const std::filesystem::path& file)
      : database_(std::filesystem::absolute(file), {.access = sqlite::Access::create}),
        begin_(database_, "BEGIN"),
        commit_(database_, "COMMIT") {
    database_.execute(settings);
    for (const ProfileStream& stream : profile) {
      const msg::MessageType type(stream.type);
      database_.execute(fmt::format(stream_schema, stream.name, codec::python_class(type, stream.codec), stream.codec));
      streams_.emplace(fmt::format("/{}", stream.name),
                       Stream{type, make_codec(stream.codec), stream.codec == "lcm",
                              Statement(database_, fmt::format("INSERT INTO {} (ts, tags) VALUES (?, ?)", stream.name)),
                              Statement(database_, fmt::format("INSERT INTO {}_blob VALUES (last_insert_rowid(), ?)",
                                                               stream.name))});
    }
  }

  void store(const Message& message) {
    const double now = os::wall_now();
    Stream& stream = streams_.at(std::string(message.topic()));
    const Bytes encoded = stream.verbatim ? Bytes() : stream.codec->encode(message.data(), {});
    begin_.run();
    stream.insert_row.run(stream.type.stamp(message.data()).ts.value_or(now), store::TagsText(now).view());
    stream.insert_blob.run(stream.verbatim ? message.data() : ByteView(encoded));
    commit_.run();
  }

  /// What SQLite does by default when the last connection closes.
  void finish() const { database_.execute("PRAGMA wal_checkpoint(TRUNCATE)"); }

 private:
  struct Stream {
    msg::MessageType type;
    std::shared_ptr<const Codec> codec;
    bool verbatim;  ///< Stored without a copy.
    Statement insert_row;
    Statement insert_blob;
  };

  Database database_;
  Statement begin_;
  Statement commit_;
  std::map<std::string, Stream> streams_;  // By topic.
};

}  // namespace

void record_serially(const Experiment& experiment, const Parent& parent) {
  SerialWriter writer(experiment.file);
  subscribe_to_all(parent, [&](const Message& message) { writer.store(message); });
  writer.finish();
  parent.send(RecorderFigures{});
}

}  // namespace reel::bench
