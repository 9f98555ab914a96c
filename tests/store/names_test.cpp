#include <cmath>

#include <rapidcheck.h>

#include "store/fixtures.hpp"
#include "store/format/stream_names.hpp"
#include "store/format/tags.hpp"

namespace reel::test {
namespace {

using store::plain_stream_name;
using store::reception_ts_of;
using testing::MatchesRegex;

TEST(StreamNames, FollowTheTopic) {
  EXPECT_EQ(plain_stream_name("/camera/left-raw#sensor_msgs.Image"), "camera_left_raw");
  EXPECT_EQ(plain_stream_name("Imu"), "Imu");
  EXPECT_EQ(plain_stream_name("/caf\xc3\xa9\"; --"), "caf______");
  EXPECT_EQ(plain_stream_name("/3d"), "_3d");
  EXPECT_EQ(plain_stream_name("/"), "stream");
}

TEST(StreamNames, AvoidReservedOnes) {
  for (const std::string name : {"_streams", "_STREAMS", "_reel", "_reel_runs", "sqlite", "SQLite_master"}) {
    EXPECT_EQ(plain_stream_name(name), "stream_" + name);
  }
  EXPECT_EQ(plain_stream_name("sqliter"), "sqliter");
}

TEST(StreamNames, AreStableAndDifferByType) {
  store::StreamNames names;
  EXPECT_EQ(names.assign("/a", "T"), "a");
  const std::string other = names.assign("/a", "U");
  EXPECT_THAT(other, MatchesRegex("a_[0-9a-f]{8}"));
  EXPECT_EQ(names.assign("/a", "T"), "a");
  EXPECT_EQ(names.assign("/a", "U"), other);
  EXPECT_EQ(names.assign("/a/tagged", "T"), "a_tagged");

  store::StreamNames squatted;
  EXPECT_EQ(squatted.assign("/a", "T"), "a");
  EXPECT_EQ(squatted.assign(other, "T"), other);
  EXPECT_NE(squatted.assign("/a", "U"), other);
}

TEST(StreamNames, StayOutOfEachOthersFamilyInEitherOrder) {
  for (const char* relative : {"A", "a/blob", "a_vec", "a_vec_chunks", "a_RTree", "a_rtree_node", "a_tag", "a/tag/k"}) {
    for (const auto& [first, second] : {std::pair("a", relative), std::pair(relative, "a")}) {
      store::StreamNames names;
      EXPECT_EQ(names.assign(first, ""), plain_stream_name(first));
      EXPECT_THAT(names.assign(second, ""), MatchesRegex(plain_stream_name(second) + "_[0-9a-f]{8}"));
    }
  }
}

TEST(StreamNames, NeverCollideInSqlite) {
  const auto part = rc::gen::element<std::string>("a", "A", "/", "_blob", "_rtree", "_node", "_tag", "_reception_ts",
                                                  "sqlite", "_reel", "_streams", "1", "\"", "\xff");
  const auto topics = rc::gen::container<std::vector<std::vector<std::string>>>(
      6, rc::gen::resize(3, rc::gen::container<std::vector<std::string>>(part)));
  EXPECT_TRUE(rc::check([&] {
    sqlite3* handle = nullptr;
    sqlite3_open(":memory:", &handle);
    const std::unique_ptr<sqlite3, int (*)(sqlite3*)> database(handle, sqlite3_close);
    std::string sql = "CREATE TABLE _streams (x);";
    std::set<std::string> seen;
    store::StreamNames names;
    for (const auto& parts : *topics) {
      std::string topic;
      for (const std::string& text : parts) topic += text;
      if (!seen.insert(topic).second) continue;
      const std::string name = names.assign(topic, "");
      RC_ASSERT(testing::Value(name, MatchesRegex("[A-Za-z_][A-Za-z0-9_]*")));
      sql += fmt::format(
          "CREATE TABLE {0} (x); CREATE TABLE {0}_blob (x); CREATE INDEX {0}_tag_reception_ts ON {0} (x);"
          "CREATE VIRTUAL TABLE {0}_rtree USING rtree(id, a, b);",
          name);
    }
    RC_ASSERT(sqlite3_exec(handle, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK);
  }));
}

TEST(Tags, KeepTheTimeExactly) {
  EXPECT_EQ(store::TagsText(1798175826.0049698).view(), R"({"reception_ts":1798175826.0049698})");
  EXPECT_EQ(store::TagsText(std::nan("")).view(), "{}");
  for (const double ts : {0.0, 0.1 + 0.2, -2.2250738585072014e-308, 1e300}) {
    EXPECT_EQ(reception_ts_of(store::TagsText(ts).view()), ts);
  }
}

TEST(Tags, GiveOnlyTheTopLevelKey) {
  EXPECT_EQ(reception_ts_of(R"({"a": {"reception_ts": 1}, "b\"": "reception_ts", "reception_ts" : 2.5})"), 2.5);
  EXPECT_EQ(reception_ts_of(R"({"reception_ts": "3"})"), std::nullopt);
  EXPECT_EQ(reception_ts_of(R"({"a\)"), std::nullopt);
}

TEST(Tags, ReadJsonbWithinItsBounds) {
  // {"a": 1, "reception_ts": 12.5}
  const std::string jsonb = std::string("\xcc\x17\x17") + "a\x13" + "1\xc7\x0c" + "reception_ts\x45" + "12.5";
  EXPECT_EQ(reception_ts_of(jsonb), 12.5);
  EXPECT_EQ(reception_ts_of("\x0c"), std::nullopt);
  EXPECT_EQ(reception_ts_of("\xfc\xff\xff\xff\xff\xff\xff\xff\xff" + jsonb.substr(2)), std::nullopt);
  for (std::size_t size = 2; size < jsonb.size(); ++size) {
    std::vector<char> cut(jsonb.data(), jsonb.data() + size);
    EXPECT_EQ(reception_ts_of({cut.data(), size}), std::nullopt);
    cut[1] = static_cast<char>(size - 2);  // Now only an inner element overruns.
    EXPECT_EQ(reception_ts_of({cut.data(), size}), std::nullopt);
  }
}

TEST(Checksum, IsFixedByTheFormat) {
  EXPECT_EQ(store::checksum(0, {}), 0x2d06800538d394c2U);  // XXH3-64 of nothing.
  EXPECT_EQ(store::checksum(-0.0, {}), store::checksum(0, {}));
  EXPECT_EQ(store::checksum(1.5, bytes("reel")), 0x534a9d6b61f03c30U);
}

}  // namespace
}  // namespace reel::test
