#include <algorithm>
#include <random>

#include "formats/mcap/reader.hpp"
#include "formats/mcap_builder.hpp"
#include "support/support.hpp"

namespace reel::test {
namespace {

using Messages = std::vector<McapMessage>;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

constexpr std::int64_t epoch = 1'750'000'000'000'000'123;

/// Of three channels in turn, 1 ms apart. No payload has a zero byte.
Messages some_messages(std::size_t count, std::size_t size = 40) {
  std::mt19937_64 random(count);
  Messages messages;
  for (std::size_t i = 0; i < count; ++i) {
    std::string data(size + i % 7, '\0');
    for (char& c : data) c = static_cast<char>('a' + random() % 26);
    messages.push_back({static_cast<std::uint16_t>(1 + i % 3), epoch + static_cast<std::int64_t>(i) * 1'000'001, data});
  }
  return messages;
}

std::unique_ptr<formats::Log> open(const std::string& content) {
  write_file(scratch() / "a.mcap", bytes(content));
  return formats::open_mcap(scratch() / "a.mcap", {});
}

Messages walk(formats::Log& log) {
  Messages messages;
  const auto pass = log.walk({});
  while (const formats::LogMessage* message = pass->next()) {
    const std::string& topic = log.contents().channels.at(message->channel).topic;
    const std::int64_t time = message->envelope->reception_ns;
    EXPECT_EQ(message->size, pass->load().size());
    messages.push_back({static_cast<std::uint16_t>(topic.back() - '0'), time, text(pass->load())});
    if (!log.contents().damage.empty()) continue;
    EXPECT_EQ(message->time.count(), time / 1000);
    EXPECT_EQ(message->envelope, (Envelope{time, time - 7, static_cast<std::uint32_t>(time % 1000)}));
  }
  return messages;
}

std::vector<std::string> damage_of(const formats::Log& log) {
  std::vector<std::string> texts;
  for (const formats::Damage& damage : log.contents().damage) texts.push_back(damage.text);
  return texts;
}

bool is_among(const Messages& some, const Messages& all) {
  auto at = all.begin();
  return std::ranges::all_of(some, [&](const auto& one) { return (at = std::find(at, all.end(), one)) != all.end(); });
}

void each_layout(const std::function<void(const McapLayout&)>& visit) {
  for (const std::string_view kind : {"loose", "", "zstd", "lz4"}) {
    for (unsigned flags = 0; flags < 8; ++flags) {
      SCOPED_TRACE(std::string(kind) + " " + std::to_string(flags));
      visit({kind == "loose" ? 0U : 10U, std::string(kind == "loose" ? "" : kind), (flags & 1U) != 0, (flags & 2U) != 0,
             (flags & 4U) != 0});
    }
  }
}

TEST(McapReader, ReadsEveryLayoutAlike) {
  const Messages messages = some_messages(95);
  each_layout([&](const McapLayout& layout) {
    const auto log = open(build_mcap(messages, layout).bytes);
    const formats::Log::Contents& contents = log->contents();
    ASSERT_EQ(contents.channels.size(), 3);
    EXPECT_EQ(contents.channels[1].description, (msg::Description{.encoding = "cdr",
                                                                  .schema = "uint8 a\n",
                                                                  .schema_language = "ros2msg",
                                                                  .type_hash = "RIHS01_ab",
                                                                  .qos = "- durability: 1",
                                                                  .metadata = {{"own", "key"}}}));
    EXPECT_EQ(contents.channels[1].type, "pkg/msg/T");
    EXPECT_TRUE(contents.channels[1].latched && !contents.channels[0].latched);
    EXPECT_EQ(contents.channels[2].messages, 31);
    EXPECT_EQ(contents.channels[2].largest_bytes, layout.summary ? 0 : 46);
    EXPECT_EQ(std::pair(contents.first_ns, contents.last_ns), std::pair(epoch, messages.back().time));
    EXPECT_THAT(contents.notes, ElementsAre(Pair("robot.serial", "42")));
    EXPECT_TRUE(walk(*log) == messages && walk(*log) == messages);
    EXPECT_THAT(damage_of(*log), IsEmpty());
    EXPECT_THAT(walk(*open(build_mcap({}, layout).bytes)), IsEmpty());
  });
}

TEST(McapReader, GoesByTimeUnlessAClockWentBackOrReelWroteIt) {
  Messages by_time = some_messages(90);
  for (std::size_t i = 0; i < 30; ++i) by_time[i].time = by_time[i - i % 3].time;  // Ties.
  Messages by_topic = by_time;
  std::ranges::stable_sort(by_topic, {}, &McapMessage::channel);
  Messages stepped = by_topic;
  stepped[75].time = epoch - 5;
  each_layout([&](McapLayout layout) {
    EXPECT_TRUE(walk(*open(build_mcap(by_topic, layout).bytes)) == by_time);
    EXPECT_TRUE(walk(*open(build_mcap(stepped, layout).bytes)) == stepped);
    layout.library = "reel 0.1.0";
    EXPECT_TRUE(walk(*open(build_mcap(by_topic, layout).bytes)) == by_topic);
  });
}

TEST(McapReader, ATornFileGivesItsWholeMessages) {
  const Messages messages = some_messages(25);
  for (const McapLayout& layout : {McapLayout{}, {.crcs = false}, {.per_chunk = 0}}) {
    const std::string whole = build_mcap(messages, layout).bytes;
    for (std::size_t size = 8; size < whole.size(); size += 4 + sweep_stride()) {
      const std::string torn = whole.substr(0, size);
      Messages expected = messages;
      std::erase_if(expected, [&](const auto& one) { return torn.find(one.data) == std::string::npos; });
      // A power cut may leave zeros for what did not reach the disk.
      for (const std::size_t zeros : {0, 4096}) {
        const auto log = open(torn + std::string(zeros, '\0'));
        ASSERT_TRUE(walk(*log) == expected) << size << " " << zeros << " " << layout.crcs << layout.per_chunk;
        ASSERT_THAT(damage_of(*log), Contains(HasSubstr("a.mcap is cut short")));
      }
    }
  }
}

TEST(McapReader, ATornCompressedChunkGivesWhatPrecedesTheTear) {
  const Messages messages = some_messages(200, 4000);
  for (const char* compression : {"zstd", "lz4"}) {
    const McapFile file = build_mcap(messages, {.per_chunk = 200, .compression = compression});
    std::string torn = file.bytes.substr(0, file.data_end * 3 / 4);
    std::string unfinished = torn;  // As a writer that streams its chunks leaves it.
    for (const std::size_t at : {1U, 25U, 41U + static_cast<unsigned>(std::string_view(compression).size())}) {
      unfinished.replace(file.chunks[0] + at, 8, 8, '\xff');
    }
    for (const std::string& content : {torn, unfinished, torn + std::string(file.bytes.size(), '\0')}) {
      const auto log = open(content);
      const Messages got = walk(*log);
      EXPECT_GE(got.size(), 120) << compression;
      EXPECT_TRUE(got.size() <= 150 && std::equal(got.begin(), got.end(), messages.begin()));
      EXPECT_THAT(damage_of(*log), ElementsAre(HasSubstr("is cut short")));
    }
  }
}

TEST(McapReader, GoesOnAfterDamageAndGivesNothingDamaged) {
  const Messages messages = some_messages(100, 100);
  std::mt19937_64 random(7);
  each_layout([&](const McapLayout& layout) {
    if (!layout.crcs && !layout.compression.empty()) return;  // Then nothing tells altered text from the original.
    const McapFile file = build_mcap(messages, layout);
    for (int round = 0; round < sampled(60) + 2; ++round) {
      // Longer than a message, so that it shows without a CRC too.
      const std::size_t at = file.data_end / 4 + random() % (file.data_end / 2);
      std::string noise(round % 3 == 2 ? 0 : 200, '\0');
      for (char& c : noise) c = static_cast<char>(round % 3 == 0 ? 0 : random());
      const auto log = open(std::string(file.bytes).replace(at, 200, noise));
      const Messages got = walk(*log);
      ASSERT_TRUE(is_among(got, messages)) << at << " " << round;
      ASSERT_GE(got.size(), layout.crcs && layout.per_chunk > 0 ? 80 : 96) << at << " " << round;
      ASSERT_TRUE(got.front() == messages.front() && got.back() == messages.back());
      const std::vector<std::string> damage = damage_of(*log);
      ASSERT_TRUE(got.size() == messages.size() || !damage.empty()) << at << " " << round;
      ASSERT_TRUE(walk(*log) == got && damage_of(*log) == damage);
    }
  });
}

TEST(McapReader, ChecksEachCrc) {
  const Messages messages = some_messages(30);
  const auto flipped = [&](const McapLayout& layout, const std::string& part) {
    std::string content = build_mcap(messages, layout).bytes;
    content[content.rfind(part)] ^= 1;
    return open(content);
  };
  auto log = flipped({}, messages[15].data);
  EXPECT_THAT(damage_of(*log), IsEmpty());  // Opening has read only the summary.
  EXPECT_EQ(walk(*log).size(), 20);
  ASSERT_THAT(damage_of(*log), ElementsAre(HasSubstr("a.mcap are damaged")));
  EXPECT_DOUBLE_EQ(log->contents().damage[0].first_ts, static_cast<double>(messages[10].time) / 1e9);
  EXPECT_DOUBLE_EQ(log->contents().damage[0].last_ts, static_cast<double>(messages[19].time) / 1e9);

  log = flipped({.per_chunk = 0}, messages[15].data);
  EXPECT_EQ(walk(*log).size(), 30);
  EXPECT_THAT(damage_of(*log), ElementsAre(HasSubstr("does not match its CRC")));

  log = flipped({}, "/t2");
  EXPECT_TRUE(walk(*log) == messages);
  EXPECT_FALSE(damage_of(*log).empty());
}

TEST(McapReader, OpensWithoutTheChunkIndexesOfALargeSummaryAndChecksThemLater) {
  const Messages messages = some_messages(4000, 1);
  std::string content = build_mcap(messages, {.per_chunk = 1}).bytes;
  content[content.size() - 5000] ^= 1;
  const auto log = open(content);
  EXPECT_THAT(damage_of(*log), IsEmpty());
  EXPECT_EQ(log->contents().channels[0].messages, 1334);
  EXPECT_TRUE(walk(*log) == messages);
  EXPECT_THAT(damage_of(*log), ElementsAre(HasSubstr("the summary of")));
}

TEST(McapReader, KeepsMessagesWhoseChannelRecordIsLost) {
  const Messages messages = some_messages(30);
  const McapFile file = build_mcap(messages, {.compression = "zstd", .summary = false});
  const auto log = open(std::string(file.bytes).replace(0, file.chunks[0] + 80, file.chunks[0] + 80, '\0'));
  EXPECT_TRUE(walk(*log) == Messages(messages.begin() + 10, messages.end()));
  EXPECT_THAT(log->contents().notices, Contains(HasSubstr("describes /unknown_channel_2")));
}

TEST(McapReader, NamesWhatItCannotRead) {
  const auto reading = [](const std::string& content) { return [content] { walk(*open(content)); }; };
  EXPECT_THAT(reading(""), FailsWith(Errc::damaged, "is empty"));
  EXPECT_THAT(reading("some text"), FailsWith(Errc::damaged, "not an MCAP file"));
  EXPECT_THAT(reading("\x89MCAP1\r\n"), FailsWith(Errc::version_mismatch, "version 1"));
  EXPECT_THAT([] { return formats::open_mcap(scratch(), {}); }, FailsWith(Errc::invalid_argument, "regular"));
  EXPECT_THAT(reading(build_mcap(some_messages(30), {.compression = "bz2"}).bytes),
              FailsWith(Errc::limit_exceeded, "`bz2`"));
  McapFile file = build_mcap(some_messages(5), {.compression = "zstd"});
  EXPECT_THAT(reading(file.bytes.replace(file.chunks[0] + 25, 8, mcap::number(std::uint64_t{1} << 40U, 8))),
              FailsWith(Errc::limit_exceeded, "1.0 GiB"));
  Messages many(formats::channels_max + 1);
  for (std::size_t i = 0; i < many.size(); ++i) many[i].channel = static_cast<std::uint16_t>(i);
  EXPECT_THAT(reading(build_mcap(many, {.per_chunk = 0}).bytes), FailsWith(Errc::limit_exceeded, "4096 channels"));
  const std::string one = build_mcap(some_messages(5)).bytes;
  EXPECT_THAT(damage_of(*open(one + one)), ElementsAre(HasSubstr("after its footer")));
}

TEST(McapReader, AStoppedWalkSpoilsNoLaterOne) {
  const Messages messages = some_messages(30);
  const auto log = open(build_mcap(messages).bytes);
  std::stop_source stop;
  stop.request_stop();
  EXPECT_EQ(log->walk(stop.get_token())->next(), nullptr);
  EXPECT_TRUE(walk(*log) == messages);
  EXPECT_THAT(damage_of(*log), IsEmpty());
}

}  // namespace
}  // namespace reel::test
