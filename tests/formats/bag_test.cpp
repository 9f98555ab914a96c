#include "formats/rosbag2/bag.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <random>
#include <tuple>

#include <fmt/format.h>

#include "formats/logs.hpp"
#include "formats/mcap/writer.hpp"
#include "formats/rosbag2/qos.hpp"
#include "support/db3.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using formats::open_bag_folder;
using formats::open_db3;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;
using Counters = std::vector<std::uint64_t>;

constexpr std::int64_t second = 1'000'000'000;
constexpr std::size_t page = 512;
constexpr const char* small_pages = "PRAGMA page_size = 512; PRAGMA journal_mode = MEMORY";

fs::path db3() { return scratch() / "a.db3"; }

Counters range(std::uint64_t from, std::uint64_t to) {
  Counters all(to - from);
  std::iota(all.begin(), all.end(), from);
  return all;
}

/// Message `n` of topic 1 arrives at second `n + 1`.
void add(const Db3Writer& bag, const Counters& numbers, std::size_t size = 8) {
  for (const std::uint64_t n : numbers) bag.message(1, static_cast<std::int64_t>(n + 1) * second, counted(n, size));
}

void write_bag(const fs::path& path, const Counters& numbers, std::size_t size = 8) {
  const Db3Writer bag(path, 2, small_pages);
  bag.topic("/a", "p/msg/A");
  bag.sql("BEGIN");
  add(bag, numbers, size);
  bag.sql("COMMIT");
}

/// Where message `n` starts, if that is in one piece.
std::size_t place_of(ByteView file, std::uint64_t n) { return text(file).find(text(counted(n, 24))); }

void wipe(const fs::path& path, std::size_t first_page, std::size_t pages = 1) {
  Bytes file = read_file(path);
  std::ranges::fill(std::span(file).subspan(first_page * page, pages * page), std::byte{0});
  write_file(path, file);
}

std::map<fs::path, Bytes> files_in_scratch() {
  std::map<fs::path, Bytes> files;
  for (const auto& entry : fs::directory_iterator(scratch())) files[entry] = read_file(entry);
  return files;
}

void write_metadata(const std::string& body) {
  write_file(scratch() / "metadata.yaml", bytes("rosbag2_bagfile_information:\n  version: 9\n" + body));
}

TEST(Qos, TellsALatchedTopicInNumbersAndInWords) {
  EXPECT_TRUE(formats::is_transient_local(formats::latched_qos()));
  EXPECT_TRUE(formats::is_transient_local("- durability: volatile\n- {depth: 1, durability: transient_local}"));
  for (const char* other :
       {"", "[]", "- reliability: 1\n  durability: 2", "- {a: {durability: 1}}", "- a: [durability"}) {
    EXPECT_FALSE(formats::is_transient_local(other)) << other;
  }
  EXPECT_FALSE(formats::is_transient_local(std::string(1 << 20, '[')));
}

TEST(Db3, ReadsEveryVersionOfTheSchema) {
  for (int version = 1; version <= 4; ++version) {
    fs::remove(db3());
    const Db3Writer bag(db3(), version);
    bag.topic("/map", "p/msg/A", formats::latched_qos(), "RIHS01_ab");
    bag.topic("/add/_service_event", "p/srv/Add_Event");
    bag.topic("/quiet", "p/msg/Unknown");
    if (version >= 3) bag.sql("INSERT INTO metadata VALUES (1, 9, 'custom_data: {site: yard}')");
    const std::string long_text(9000, '#');
    if (version == 4) {
      bag.definition("p/msg/A", "ros2msg", long_text);
      bag.definition("p/srv/Add", "ros2idl", "module p {};");
      bag.definition("p/msg/Unknown", "unknown", "");
    }
    bag.message(1, 1'700'000'000'123'456'789, counted(0, 20));
    bag.message(2, 1'700'000'001'000'000'000, {});

    EXPECT_TRUE(formats::is_db3(db3()));
    const auto log = open_db3(db3(), {});
    const auto& channels = log->contents().channels;
    ASSERT_EQ(channels.size(), 3);
    EXPECT_EQ(std::tie(channels[0].topic, channels[0].type, channels[0].messages, channels[0].bytes),
              std::tuple("/map", "p/msg/A", 1U, 20U));
    EXPECT_EQ(channels[0].latched, version >= 2);
    msg::Description wanted{.encoding = "cdr"};
    if (version == 4) wanted = {"cdr", long_text, "ros2msg", {}, "RIHS01_ab"};
    if (version >= 2) wanted.qos = formats::latched_qos();
    EXPECT_EQ(channels[0].description, wanted);
    EXPECT_EQ(channels[1].description.schema_language, version == 4 ? "ros2idl" : "");
    EXPECT_EQ(channels[2].description, msg::Description{.encoding = "cdr"});
    if (version >= 3) {
      EXPECT_THAT(log->contents().notes, ElementsAre(Pair("ros_distro", "jazzy"), Pair("site", "yard")));
    }
    const auto walk = log->walk({});
    const formats::LogMessage first = *walk->next();
    EXPECT_EQ(first.time.count(), 1'700'000'000'123'456);
    EXPECT_EQ(first.envelope, (Envelope{1'700'000'000'123'456'789, 1'700'000'000'123'456'789, 0}));
    EXPECT_EQ(walk->next()->channel, 1);
    EXPECT_THAT(walk->load(), IsEmpty());
    EXPECT_EQ(walk->next(), nullptr);
  }
}

TEST(Db3, ReadsWhatSqliteWroteAtAnySizeOfPageAndMessage) {
  std::mt19937 random(1);
  for (const std::size_t page_bytes : {512, 4096, 65536}) {
    fs::remove(db3());
    const Db3Writer bag(db3(), 4, fmt::format("PRAGMA page_size = {}; PRAGMA auto_vacuum = 2", page_bytes));
    bag.topic("/a", "p/msg/A");
    bag.sql("BEGIN");
    // First those around the largest that fits a leaf.
    for (std::uint64_t n = 0; n < 200; ++n)
      add(bag, {n}, n < 60 ? page_bytes - 70 + n : 8 + random() % (3 * page_bytes));
    bag.sql("DELETE FROM messages WHERE id > 150 OR id < 3; COMMIT");
    const auto log = open_db3(db3(), {});
    EXPECT_EQ(counters(*log), range(2, 150));
    EXPECT_THAT(damage_of(*log), IsEmpty());
  }
}

TEST(Db3, GoesByTimeUnlessATopicsOwnClockGoesBack) {
  const Db3Writer bag(db3(), 4, small_pages);
  Counters as_written;
  for (const std::int64_t topic : {1, 2, 3}) {
    bag.topic(fmt::format("/t{}", topic), "p/msg/A");
    for (std::int64_t step = 0; step < 100; ++step) {
      as_written.push_back(static_cast<std::uint64_t>(3 * step + topic - 1));
      bag.message(topic, 10 * step + (topic == 3 ? 1 : 0), counted(as_written.back(), 30));
    }
  }
  EXPECT_EQ(counters(*open_db3(db3(), {})), range(0, 300));
  bag.message(3, 0, counted(300));
  as_written.push_back(300);
  EXPECT_EQ(counters(*open_db3(db3(), {})), as_written);
}

TEST(Db3, ReadsItsWalAndTouchesNothing) {
  {
    const Db3Writer bag(db3(), 2, "PRAGMA journal_mode = WAL");
    bag.topic("/a", "p/msg/A");
    add(bag, range(0, 20), 5000);
  }
  fs::remove(scratch() / "a.db3-shm");
  const auto before = files_in_scratch();
  EXPECT_TRUE(formats::is_db3(db3()));
  EXPECT_EQ(counters(*open_db3(db3(), {})), range(0, 20));
  EXPECT_THAT(damage_of(*open_db3(db3(), {})), IsEmpty());
  EXPECT_TRUE(files_in_scratch() == before);

  const fs::path wal = scratch() / "a.db3-wal";
  Bytes flipped = read_file(wal);
  flipped[text(flipped).rfind(text(ByteView(counted(7, 5000)).last(300)))] ^= std::byte{1};
  write_file(wal, ByteView(flipped).first(flipped.size() - 100));
  const auto log = open_db3(db3(), {});
  EXPECT_THAT(counters(*log), testing::AllOf(testing::IsSupersetOf(range(8, 19)), Not(testing::Contains(7))));
  EXPECT_THAT(damage_of(*log), ElementsAre(HasSubstr("row 8 of"), HasSubstr("not finished")));
}

TEST(Db3, NeitherAVacuumNorARollbackLeavesRowsInTheWal) {
  const Db3Writer bag(db3(), 2, "PRAGMA page_size = 512; PRAGMA journal_mode = WAL; PRAGMA cache_size = 10");
  bag.topic("/a", "p/msg/A");
  add(bag, range(0, 30), 400);
  bag.sql("DELETE FROM messages WHERE id > 3; VACUUM; BEGIN");
  add(bag, range(100, 200), 400);
  bag.sql("ROLLBACK");
  add(bag, range(3, 5), 400);
  EXPECT_EQ(counters(*open_db3(db3(), {})), range(0, 5));
}

TEST(Db3, ReadsABagThatWasEditedWithSql) {
  const Db3Writer bag(db3(), 2, small_pages);
  bag.topic("/a", "p/msg/A");
  bag.topic("/b", "p/msg/B");
  add(bag, range(0, 20), 400);
  bag.sql(
      "CREATE TABLE t AS SELECT * FROM topics ORDER BY name DESC; DROP TABLE topics; ALTER TABLE t RENAME TO topics");
  bag.sql("CREATE TABLE backup AS SELECT * FROM messages; DELETE FROM messages WHERE id > 10");
  for (int i = 0; i < 20; ++i) bag.sql(fmt::format("ALTER TABLE messages ADD COLUMN c{}", i));
  bag.sql("UPDATE messages SET c19 = 'seen'");
  const auto log = open_db3(db3(), {});
  EXPECT_EQ(counters(*log), range(0, 10));
  EXPECT_THAT(damage_of(*log), IsEmpty());
  const formats::Channel& last = log->contents().channels.at(1);
  EXPECT_EQ(std::tie(last.topic, last.messages), std::tuple("/a", 10U));

  bag.sql("INSERT INTO messages(topic_id, timestamp, data) VALUES (7, 0, x'00')");  // So that all pages are searched.
  const auto searched = open_db3(db3(), {});
  EXPECT_EQ(counters(*searched), range(0, 10));
  EXPECT_THAT(searched->contents().notices, ElementsAre(HasSubstr("topic_id, such as 7, is not in its table")));
}

TEST(Db3, DoesNotHoldUpItsRecorder) {
  for (const char* mode : {"MEMORY", "WAL"}) {
    const fs::path path = scratch() / fmt::format("{}.db3", mode);
    const Db3Writer bag(path, 2, fmt::format("PRAGMA journal_mode = {}", mode));
    bag.topic("/a", "p/msg/A");
    add(bag, range(0, 30), 500);
    const auto log = open_db3(path, {});
    bag.sql("PRAGMA wal_checkpoint(TRUNCATE)");
    add(bag, range(30, 60), 500);
    EXPECT_EQ(counters(*log), range(0, 30)) << mode;
  }
}

TEST(Db3, ATornFileGivesEveryWholePage) {
  write_bag(db3(), range(0, 1500), 40);  // Its tree has three levels.
  const Bytes whole = read_file(db3());
  std::vector<std::size_t> places;
  const std::string all = text(whole);
  // A page that was split keeps stale copies. The live one is in a leaf, among the cells that its header points to.
  const auto is_live = [&](std::size_t place) {
    const auto header = [&](std::size_t at) {
      return std::to_integer<std::size_t>(whole.at(place / page * page + at));
    };
    return header(0) == 0x0d && place % page >= header(5) * 256 + header(6);
  };
  for (const std::uint64_t n : range(0, 1500)) {
    const std::string message = text(counted(n, 40));
    std::size_t place = all.find(message);
    while (!is_live(place)) place = all.find(message, place + 1);
    places.push_back(place);
  }
  for (std::size_t size = 8 * page; size < whole.size(); size += 7 * page + 131) {
    write_file(db3(), ByteView(whole).first(size));
    Counters wanted = range(0, 1500);
    std::erase_if(wanted, [&](std::uint64_t n) { return places[n] >= size / page * page; });
    const auto log = open_db3(db3(), {});
    EXPECT_EQ(counters(*log), wanted) << size;
    EXPECT_EQ(log->contents().channels[0].messages, wanted.size());
    EXPECT_THAT(damage_of(*log), testing::Contains(HasSubstr(fmt::format("is cut short at byte {}", size))));
  }
}

TEST(Db3, NoDamagedPagePassesOrCostsMoreThanItsOwnRows) {
  write_bag(db3(), range(0, 24), 1200);
  const Bytes whole = read_file(db3());
  for (std::size_t first = 2; first + 2 <= whole.size() / page; ++first) {
    write_file(db3(), whole);
    wipe(db3(), first, 2);
    const auto log = open_db3(db3(), {});
    const Counters found = counters(*log);
    EXPECT_GE(found.size(), 24 - 4) << first;
    EXPECT_TRUE(found.size() == 24 || !damage_of(*log).empty()) << first;
    const std::vector<std::string> told = damage_of(*log);
    EXPECT_EQ(counters(*log), found);
    EXPECT_EQ(damage_of(*log), told);
  }
}

TEST(Db3, TakesNoMessageOfZerosForDamage) {
  const Db3Writer bag(db3(), 1, small_pages);
  bag.topic("/map", "p/msg/A");
  for (std::int64_t n = 0; n < 30; ++n) bag.message(1, n, Bytes(n % 3 == 0 ? 2000 : 600));
  for (const bool is_torn : {false, true}) {
    if (is_torn) {
      add(bag, {30}, 3000);
      fs::resize_file(db3(), fs::file_size(db3()) - 3 * page);
    }
    const auto log = open_db3(db3(), {});
    int count = 0;
    for (const auto walk = log->walk({}); walk->next() != nullptr;) ++count;
    EXPECT_EQ(count, 30);
    EXPECT_THAT(damage_of(*log), testing::SizeIs(is_torn ? 1 : 0));
  }
}

TEST(Db3, SaysWhichRowsItSkippedAndWhen) {
  write_bag(db3(), range(0, 20), 400);  // One to a page.
  wipe(db3(), place_of(read_file(db3()), 10) / page, 2);
  const auto log = open_db3(db3(), {});
  EXPECT_THAT(counters(*log), testing::SizeIs(18));
  ASSERT_THAT(damage_of(*log), ElementsAre(HasSubstr("rows 11 to 12 of")));
  EXPECT_EQ(log->contents().damage[0].first_ts, 10);
  EXPECT_EQ(log->contents().damage[0].last_ts, 13);
}

TEST(Db3, KeepsMessagesWhoseTopicIsLostButNotDeletedOnes) {
  {
    const Db3Writer bag(db3(), 2, std::string(small_pages) + "; PRAGMA secure_delete = OFF");
    bag.topic("/a", "p/msg/A");
    add(bag, range(0, 30), 400);
    bag.sql("DELETE FROM messages WHERE id > 20");
  }
  wipe(db3(), 1);
  const auto log = open_db3(db3(), {});
  EXPECT_EQ(counters(*log), range(0, 20));
  EXPECT_EQ(log->contents().channels.at(0).topic, "/unknown_topic_1");
  EXPECT_THAT(damage_of(*log), ElementsAre(HasSubstr("the topics of")));
}

TEST(Db3, SalvagesATransactionThatNeverEnded) {
  const Db3Writer bag(scratch() / "live.db3", 2, "PRAGMA page_size = 512; PRAGMA cache_size = 10");
  bag.topic("/a", "p/msg/A");
  add(bag, range(0, 5), 400);
  bag.sql("BEGIN");
  add(bag, range(5, 200), 400);
  fs::copy_file(scratch() / "live.db3", db3());
  const auto log = open_db3(db3(), {});
  EXPECT_THAT(counters(*log), testing::IsSupersetOf(range(0, 150)));
  EXPECT_THAT(damage_of(*log), Not(IsEmpty()));
}

TEST(Db3, IsToldFromOtherDatabasesByItsTables) {
  write_bag(scratch() / "bag.db", {0});
  EXPECT_TRUE(formats::is_db3(scratch() / "bag.db"));
  sqlite::Database(db3(), {.access = sqlite::Access::create})
      .execute("CREATE TABLE topics(id, ts); CREATE TABLE messages(id, ts)");
  EXPECT_FALSE(formats::is_db3(db3()));
  EXPECT_THAT([] { return open_db3(db3(), {}); }, FailsWith(Errc::damaged, "lacks rosbag2's tables"));
  EXPECT_FALSE(formats::is_db3(scratch() / "absent.db3"));
}

TEST(BagFolder, JoinsItsFilesByNumberWhateverTheMetadataSays) {
  for (const std::uint64_t n : range(0, 40)) write_bag(scratch() / fmt::format("run_{}.db3", n), {2 * n, 2 * n + 1});
  write_file(scratch() / "._run_0.db3", bytes("Mac OS X"));
  const auto expect_whole = [](const fs::path& path, const auto& notices) {
    EXPECT_TRUE(formats::is_bag_folder(path));
    const auto log = open_bag_folder(path, {});
    EXPECT_EQ(counters(*log), range(0, 80));
    EXPECT_EQ(log->contents().members.size(), 40);
    EXPECT_EQ(log->contents().channels.size(), 1);
    const formats::Channel& channel = log->contents().channels.at(0);
    EXPECT_EQ(std::tie(channel.messages, channel.bytes, channel.first_ns, channel.last_ns),
              std::tuple(80U, 640U, second, 80 * second));
    EXPECT_THAT(damage_of(*log), IsEmpty());
    EXPECT_THAT(log->contents().notices, notices);
  };
  expect_whole(scratch(), IsEmpty());
  write_metadata("  message_count: 2\n  relative_file_paths: [run/run_0.db3]\n");
  expect_whole(scratch() / "metadata.yaml", IsEmpty());
  write_metadata("  relative_file_paths: [old_0.db3]\n");
  expect_whole(scratch(), ElementsAre(HasSubstr("lists none of the files")));
  write_metadata("  relative_file_paths: [run_0.db3, run_");
  expect_whole(scratch(), ElementsAre(HasSubstr("metadata.yaml is ignored (line 4")));
  write_metadata("  message_count: 99\n  relative_file_paths: [run_0.db3]\n");
  write_file(scratch() / "export.mcap", {});
  expect_whole(scratch(), ElementsAre(HasSubstr("export.mcap is not read"), HasSubstr("counts 99 messages")));
}

TEST(BagFolder, JoinsTheChannelsOfMcapFilesAndGoesOnAfterATornOne) {
  for (const std::uint64_t file : {0, 1, 2}) {
    const fs::path path = scratch() / fmt::format("run_{}.mcap", file);
    os::OutputFile out(path, path);
    formats::McapWriter writer(out, "ros2", "0");
    const std::uint16_t schema = writer.add_schema("p/msg/A", "ros2msg", "uint64 n");
    if (file == 2) (void)writer.add_channel(schema, "/late", "cdr", {});
    for (const std::uint64_t n : {2 * file, 2 * file + 1}) {  // Two publishers of one topic.
      writer.add_message(writer.add_channel(schema, "/a", "cdr", {}), {static_cast<std::int64_t>(n + 1) * second},
                         [&](Bytes& chunk) { std::ranges::copy(counted(n), std::back_inserter(chunk)); });
    }
    writer.finish({});
    out.flush();
  }
  fs::resize_file(scratch() / "run_1.mcap", 60);
  const auto log = open_bag_folder(scratch(), {});
  EXPECT_THAT(counters(*log), ElementsAre(0, 1, 4, 5));
  std::vector<std::pair<std::string, std::uint64_t>> counts;
  for (const formats::Channel& channel : log->contents().channels) counts.emplace_back(channel.topic, channel.messages);
  EXPECT_THAT(counts, ElementsAre(Pair("/a", 2), Pair("/a", 2), Pair("/late", 0)));
  ASSERT_THAT(damage_of(*log), ElementsAre(HasSubstr("run_1.mcap")));
  EXPECT_EQ(log->contents().damage[0].first_ts, 2);
}

TEST(BagFolder, TakesTheQosAndTheHashThatItsFilesLackFromTheMetadata) {
  const Db3Writer bag(scratch() / "run_0.db3");
  for (const char* topic : {"/list", "/text", "/stale"}) bag.topic(topic, "p/msg/A");
  bag.topic("/own", "p/msg/A", "- durability: 2", "RIHS01_own");
  std::string body = "  topics_with_message_count:\n";
  for (const char* topic :
       {"name: /list, type: p/msg/A, offered_qos_profiles: [{deadline: {sec: 1, nsec: 2}, depth: 3}, {depth: 4, "
        "durability: transient_local}]",
        "name: /text, type: p/msg/A, offered_qos_profiles: '- durability: 1'",
        "name: /stale, type: p/msg/B, offered_qos_profiles: '- durability: 1'",
        "name: /own, type: p/msg/A, offered_qos_profiles: '- durability: 1'"}) {
    body += fmt::format("  - topic_metadata: {{{}, type_description_hash: RIHS01_ab}}\n", topic);
  }
  write_metadata(body);
  const auto log = open_bag_folder(scratch(), {});
  std::vector<std::tuple<std::string, std::string, bool>> found;
  for (const formats::Channel& channel : log->contents().channels) {
    found.emplace_back(channel.description.qos, channel.description.type_hash, channel.latched);
  }
  using testing::FieldsAre;
  const std::string list =
      "- deadline:\n    sec: 1\n    nsec: 2\n  depth: 3\n- depth: 4\n  durability: transient_local";
  EXPECT_THAT(found, ElementsAre(FieldsAre(list, "RIHS01_ab", true), FieldsAre("- durability: 1", "RIHS01_ab", true),
                                 FieldsAre("", "", false), FieldsAre("- durability: 2", "RIHS01_own", false)));
}

TEST(BagFolder, ReadsMetadataAsEditorsSaveIt) {
  write_bag(scratch() / "run_0.db3", {0});
  for (const char* saved : {"\xef\xbb\xbfrosbag2_bagfile_information:\r\n  custom_data:\r\n    site: yard\t",
                            "rosbag2_bagfile_information:\n\tcustom_data:\n  \tsite:\tyard\n\t\n"}) {
    write_file(scratch() / "metadata.yaml", bytes(saved));
    const auto log = open_bag_folder(scratch(), {});
    EXPECT_THAT(log->contents().notes, ElementsAre(Pair("site", "yard")));
    EXPECT_THAT(log->contents().notices, IsEmpty());
  }
}

TEST(BagFolder, AMissingOrUnreadableFileIsDamage) {
  for (const std::uint64_t n : {0, 2, 4}) write_bag(scratch() / fmt::format("run_{}.db3", n), {n});
  write_file(scratch() / "run_3.db3", {});
  write_metadata("  relative_file_paths: [run_5.db3]\n");
  const auto log = open_bag_folder(scratch(), {});
  EXPECT_THAT(counters(*log), ElementsAre(0, 2, 4));
  ASSERT_THAT(damage_of(*log), ElementsAre(HasSubstr("a file is missing between"), HasSubstr("run_3.db3 is empty"),
                                           HasSubstr("run_5.db3 is missing")));
  EXPECT_EQ(log->contents().damage[0].first_ts, 1);
  EXPECT_EQ(log->contents().damage[0].last_ts, 3);
}

TEST(BagFolder, TakesNamesWithTheNumberInFront) {
  for (const std::uint64_t n : {9, 10})
    write_bag(scratch() / fmt::format("{0}_run_2026_01_31-12_00_{0:02}.db3", n), {n});
  const auto log = open_bag_folder(scratch(), {});
  EXPECT_THAT(counters(*log), ElementsAre(9, 10));
  EXPECT_THAT(log->contents().notices, ElementsAre(HasSubstr("not the bag's first")));
}

TEST(BagFolder, GivesWayToRecordingsUnlessItsMetadataListsAFile) {
  write_file(scratch() / "export.mcap", {});
  write_file(scratch() / "._run.db", {});
  EXPECT_TRUE(formats::is_bag_folder(scratch()));
  write_file(scratch() / "run.db", {});
  EXPECT_FALSE(formats::is_bag_folder(scratch()));
  write_file(scratch() / "metadata.yaml", bytes("site: yard"));
  EXPECT_FALSE(formats::is_bag_folder(scratch()));
  write_metadata("  relative_file_paths: [run_0.mcap]\n");
  EXPECT_FALSE(formats::is_bag_folder(scratch()));
  write_file(scratch() / "run_0.mcap", {});
  EXPECT_TRUE(formats::is_bag_folder(scratch()));
}

TEST(BagFolder, RefusesWhatIsNotOneBag) {
  const auto opening = [] { return open_bag_folder(scratch(), {}); };
  EXPECT_FALSE(formats::is_bag_folder(scratch()));
  write_bag(scratch() / "a_0.db3", {0});
  write_bag(scratch() / "b_0.db3", {0});
  EXPECT_THAT(opening, FailsWith(Errc::invalid_argument, "several bags, such as a_0.db3 and b_0.db3"));
  for (const char* name : {"a_0.db3", "b_0.db3"}) fs::remove(scratch() / name);
  write_metadata("");
  EXPECT_THAT(opening, FailsWith(Errc::not_found, "has no .mcap or .db3 file"));
}

TEST(Bags, NamesThoseItCannotReadWithTheirConverter) {
  const fs::path old = scratch() / "it's.bag";
  write_file(old, bytes("#ROSBAG V2.0\n"));
  EXPECT_TRUE(formats::is_unreadable_bag(old));
  EXPECT_THAT(
      [&] { return formats::refuse_bag(old, {}); },
      FailsWith(Errc::invalid_argument, "is a ROS 1 bag; make a ROS 2 bag of it with `rosbags-convert --src '"));

  const Bytes zstd = bytes("\x28\xb5\x2f\xfd....");
  write_file(scratch() / "run_0.db3.zstd", zstd);
  write_metadata("  compression_mode: FILE\n  relative_file_paths: [run_0.db3.zstd]\n");
  const auto opening = [] { return open_bag_folder(scratch(), {}); };
  EXPECT_THAT(opening,
              FailsWith(Errc::invalid_argument, "compressed ROS 2 bag; unpack each such file, as with `zstd -d"));
  write_bag(scratch() / "run_0.db3", {0});
  EXPECT_THAT(counters(*opening()), ElementsAre(0));

  fs::remove(scratch() / "run_0.db3");
  const Db3Writer bag(scratch() / "run_0.db3");
  bag.topic("/a", "p/msg/A");
  bag.message(1, 0, zstd);
  EXPECT_THAT(opening, FailsWith(Errc::invalid_argument, "each message in zstd; unpack the bag with `rosbags-convert"));
}

}  // namespace
}  // namespace reel::test
