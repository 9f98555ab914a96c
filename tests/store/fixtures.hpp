#pragma once

#include <deque>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "reel/recording.hpp"
#include "sqlite/database.hpp"
#include "store/format/checksum.hpp"
#include "store/write/writer.hpp"
#include "support/support.hpp"

namespace reel::test {

inline const store::Stream imu{"imu", "/imu", "sensor_msgs.Imu", "lcm", "dimos.msgs.sensor_msgs.Imu.Imu"};
inline const store::Stream tf{"tf", "/tf", "tf2_msgs.TFMessage", "lcm", "dimos.msgs.tf2_msgs.TFMessage.TFMessage"};
inline const store::Stream raw{"order", "/order", "", "raw", ""};  // An SQL keyword.

inline std::filesystem::path output() { return scratch() / "run.db"; }

/// Builds batches of counted() payloads, numbering their messages from 0.
class Feed {
 public:
  store::NewRow& add(const store::Stream& stream, std::size_t size = 8) {
    const std::uint64_t arrival = next_arrival++;
    const Bytes& payload = payloads_.emplace_back(size == 0 ? Bytes() : counted(arrival, size));
    const double ts = 1000.5 + static_cast<double>(arrival);
    return rows_.emplace_back(store::NewRow{.stream = &stream,
                                            .arrival = arrival,
                                            .ts = ts,
                                            .reception_ts = ts + 0.1,
                                            .payload = payload,
                                            .checksum = store::checksum(ts, payload),
                                            .origin = store::Origin{.publisher = 7, .sequence = arrival}});
  }
  /// Gives the last message another row.
  void split() { rows_.push_back(rows_.back()); }
  void lose(const store::NewLoss& loss) { losses_.push_back(loss); }
  void note(const RunEvent& event) { events_.push_back(event); }

  [[nodiscard]] store::Batch batch() const {
    return {.rows = rows_, .losses = losses_, .duration_s = 2.5, .events = events_};
  }
  void commit(store::Writer& writer) {
    ASSERT_EQ(writer.commit(batch()), store::Commit::done);
    clear();
  }
  void close(store::Writer& writer, std::string_view error = "") {
    ASSERT_EQ(writer.close(batch(), error), store::Commit::done);
    clear();
  }
  void clear() {
    rows_.clear();
    losses_.clear();
    events_.clear();
    payloads_.clear();
  }

  std::uint64_t next_arrival = 0;

 private:
  std::deque<Bytes> payloads_;
  std::vector<store::NewRow> rows_;
  std::vector<store::NewLoss> losses_;
  std::vector<RunEvent> events_;
};

/// Another program's connection, which cleans up after itself as a stock one does.
class Foreign {
 public:
  explicit Foreign(const std::filesystem::path& file = output()) : database_(file, {.access = sqlite::Access::create}) {
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  }
  void execute(const std::string& sql) const { database_.execute(sql); }
  /// Columns joined by `|`, and rows by `;`.
  [[nodiscard]] std::string query(const std::string& sql) const {
    std::string result;
    const auto append = [](void* target, int count, char** values, char** /*names*/) {
      std::string& text = *static_cast<std::string*>(target);
      for (int i = 0; i < count; ++i) {
        text += fmt::format("{}{}", i > 0 ? "|" : text.empty() ? "" : ";", values[i] != nullptr ? values[i] : "NULL");
      }
      return 0;
    };
    database_.check(sqlite3_exec(database_.get(), sql.c_str(), append, &result, nullptr));
    return result;
  }

 private:
  sqlite::Database database_;
};

/// Every field of `report`, to compare and to print.
inline std::string describe(const Report& report) {
  std::string text =
      fmt::format("{} '{}' lost {} ({} unattributed) aside {} exact {} in {} s", to_string(report.state), report.error,
                  report.lost, report.lost_unattributed, report.set_aside, report.loss_exact, report.duration_s);
  for (const StreamReport& s : report.streams) {
    text += fmt::format("\n{} {} {} {}: {} rows {} messages {} B aside {} lost {} from {} to {}", s.name, s.topic,
                        s.type, s.codec, s.count, s.messages, s.bytes, s.set_aside, s.lost, s.first_ts, s.last_ts);
    for (const auto& [cause, count] : s.causes) text += fmt::format(" {}={}", cause, count);
  }
  return text;
}

/// A codec of the user's own.
class Reversed final : public Codec {
 public:
  [[nodiscard]] std::string id() const override { return "reversed"; }
  [[nodiscard]] Bytes encode(ByteView message, const std::stop_token& /*stop*/) const override {
    return decode(message);
  }
  [[nodiscard]] Bytes decode(ByteView stored) const override { return {stored.rbegin(), stored.rend()}; }
};

inline std::set<std::string> files_in(const std::filesystem::path& folder = scratch()) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

inline std::uint64_t rows_in(const std::filesystem::path& file) {
  std::uint64_t rows = 0;
  Recording(file).read([&](const Row&) { return ++rows > 0; });
  return rows;
}

/// Records `rows` messages. Unless `close`, they are only in the WAL, as after a crash.
inline void record(const std::filesystem::path& file, int rows, bool close = true) {
  store::Writer writer(file, {});
  Feed feed;
  for (int i = 0; i < rows; ++i) feed.add(imu);
  close ? feed.close(writer) : feed.commit(writer);
}

/// Ten messages with every kind of entry: arrivals 0, 3, 6 and 9 are imu, 1 and 7 tf (split in two), 2 and 8 raw, and
/// 4 and 5 set aside.
inline void feed_sample(Feed& feed) {
  feed.add(imu, 300).pose = Pose{.x = 1, .y = 2, .z = 3};
  feed.add(tf);
  feed.split();
  feed.add(raw, 0);
  feed.add(imu, 50'000);
  for (const char* cause : {"codec_failed", "drain_timeout"}) {
    store::NewRow& row = feed.add(imu);
    row.set_aside_cause = cause;
    row.set_aside_reason = "no good";
  }
  feed.add(imu);
  feed.add(tf);
  feed.split();
  feed.add(raw);
  feed.add(imu);
  feed.lose({.stream = &imu, .cause = "queue_overflow", .count = 5, .ts = 1, .first = store::Origin{7, 100}});
  feed.lose({.cause = "damaged", .count = 2, .ts = 2});
}

inline void record_sample() {
  store::Writer writer(output(), {.on_existing = OnExisting::overwrite});
  Feed feed;
  feed_sample(feed);
  feed.close(writer);
}

}  // namespace reel::test
