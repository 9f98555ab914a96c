// A recorder's backlog never keeps another program from getting shared memory, and all that it gives up is counted.

#include "shm/files/room.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <map>
#include <random>
#include <string>

#include "shm/helpers.hpp"
#include "shm/probes.hpp"
#include "shm/subscribe/consumer.hpp"

namespace reel::test {
namespace {

constexpr std::size_t frame_bytes = 32 << 10;
const PublisherOptions camera{.message_bytes_max = frame_bytes};
/// More than the quarter of 2 MiB that queues leave free.
const PublisherOptions huge{.message_bytes_max = 600 << 10};

shm::Interest elastic() {
  return {.rules = {{"*", 4096, 64 << 20, false, true}}, .delivery = Delivery::queued, .elastic = true};
}

/// A recorder's consumer, which is stopped for as long as nobody calls it.
struct Reader {
  /// Takes one event, and checks that a message is whole. False if there was none.
  bool step() {
    const shm::Event event = consumer.poll();
    if (const auto* message = std::get_if<Message>(&event)) {
      EXPECT_TRUE(std::ranges::equal(message->data(), counted(message->sequence(), message->data().size())));
      ++received;
      ++accounted[std::string(message->topic())];
    } else if (const auto* yielded = std::get_if<shm::Yielded>(&event)) {
      given_up += yielded->loss.count;
      count(yielded->loss);
    } else if (const auto* loss = std::get_if<Loss>(&event)) {
      count(*loss);
    } else if (const auto* trouble = std::get_if<shm::Trouble>(&event)) {
      EXPECT_EQ(trouble->error.code(), Errc::no_space) << trouble->error.what();
    }
    return event.index() != 0;
  }
  void count(const Loss& loss) {
    EXPECT_THAT(loss.cause, testing::AnyOf("no_memory", "queue_overflow"));
    EXPECT_GT(loss.count, 0);
    accounted[loss.topic] += loss.count;
  }
  /// Catches up, and returns how many messages it has had or counted.
  std::uint64_t total() {
    while (step()) {
    }
    std::uint64_t sum = 0;
    for (const auto& [topic, messages] : accounted) sum += messages;
    return sum;
  }

  shm::Consumer consumer{elastic(), shm::Yields::yes};
  std::map<std::string, std::uint64_t> accounted;
  std::uint64_t received = 0;
  std::uint64_t given_up = 0;
};

void send(Publisher& publisher, std::uint64_t first, std::uint64_t count, std::size_t size = frame_bytes) {
  for (const std::uint64_t counter : range(first, count)) publisher.publish(counted(counter, size));
}

void run_once(const std::string& topic, std::uint64_t count, std::size_t size = frame_bytes) {
  Publisher publisher(topic, {.message_bytes_max = size});
  send(publisher, 0, count, size);
}

TEST(Room, RestartsWithoutEndAreCountedForEveryStoppedRecorder) {
  with_shared_memory("size=1m", [] {
    std::array<Reader, 2> readers;
    // Their headers alone would fill it four times.
    for (int start = 0; start < 120; ++start) run_once(start % 2 == 0 ? "a" : "b", 3, 64);
    for (Reader& reader : readers) {
      EXPECT_EQ(reader.total(), 360);
      EXPECT_THAT(reader.accounted, testing::ElementsAre(testing::Pair("a", 180), testing::Pair("b", 180)));
      EXPECT_GT(reader.received, 0);
    }
    EXPECT_THAT(topic_files(), testing::IsEmpty());
  });
}

TEST(Room, MoreTopicsThanTheTallyCanNameAreStillCounted) {
  with_shared_memory("size=1m", [] {
    Reader reader;
    for (int topic = 0; topic < 100; ++topic) run_once(std::to_string(topic), 2, 64);
    EXPECT_EQ(reader.total(), 200);
    EXPECT_EQ(reader.accounted["0"], 2);
    EXPECT_GT(reader.accounted[""], 0);
  });
}

TEST(Room, InodesAreFreedToo) {
  with_shared_memory("size=16m,nr_inodes=24", [] {
    Reader reader;
    for (int start = 0; start < 60; ++start) run_once("a", 2, 64);
    ASSERT_TRUE(reader.step());  // It now has every file open.
    for (int start = 0; start < 60; ++start) run_once("a", 2, 64);
    EXPECT_EQ(reader.total(), 240);
  });
}

TEST(Room, WaitingFilesAreFewEvenWithMemoryToSpare) {
  Reader reader;
  for (std::uint64_t start = 1; start <= 5; ++start) run_once("a", start, 64);
  EXPECT_TRUE(shm::make_room(*shm::Domain::join(shm::Folder::from_environment()), {.waiting_files_max = 2}));
  EXPECT_EQ(topic_files().size(), 2);
  EXPECT_EQ(reader.total(), 15);
  EXPECT_EQ(reader.received, 4 + 5) << "the oldest go";
}

TEST(Room, KilledPublishersLeaveNothingThatCannotBeTaken) {
  with_shared_memory("size=2m", [] {
    Reader reader;
    for (int start = 0; start < 12; ++start) {
      Process killed([] {
        Publisher publisher("a", {.message_bytes_max = 256 << 10});
        send(publisher, 0, 5);
        return std::raise(SIGKILL);
      });
      ASSERT_EQ(killed.wait(), 128 + SIGKILL) << killed.err();
      if (start % 3 == 0) reader.step();  // Some files are open, and others are not.
    }
    EXPECT_NO_THROW(Publisher("b", huge));
    reader.consumer.close();
    EXPECT_EQ(reader.total(), 60);
  });
}

TEST(Room, ASlowRecorderGivesUpFilesThatItHasOpened) {
  with_shared_memory("size=2m", [] {
    Reader reader;
    run_once("a", 30);
    while (reader.received == 0) ASSERT_TRUE(reader.step());
    const Publisher late("b", huge);
    EXPECT_EQ(reader.total(), 30);
    EXPECT_GT(reader.given_up, 0);
    EXPECT_GT(reader.received, 1) << "only what is needed is taken";
  });
}

TEST(Room, AnIdlePublishersQueueIsTakenAndGrowsAgain) {
  for (const std::size_t size : {frame_bytes, std::size_t{1000}}) {
    with_shared_memory("size=2m", [size] {
      Reader reader;
      Publisher idle("a", {.message_bytes_max = size});
      const std::uint64_t count = (1100 << 10) / size;
      send(idle, 0, count, size);
      {
        const Publisher late("b", huge);
        EXPECT_EQ(reader.total(), count);
        EXPECT_GT(reader.given_up, 0);
      }
      EXPECT_EQ(reader.total(), count);
      const std::uint64_t before = reader.received;
      const std::uintmax_t file_size = std::filesystem::file_size(topic_files().at(0));
      send(idle, count, count, size);
      EXPECT_EQ(reader.total(), 2 * count);
      EXPECT_EQ(reader.received, before + count);
      EXPECT_EQ(std::filesystem::file_size(topic_files().at(0)), file_size);
    });
  }
}

TEST(Room, AQueueThatHasBeenReadCostsNoMessage) {
  with_shared_memory("size=2m", [] {
    Reader reader;
    Publisher idle("a", camera);
    send(idle, 0, 35);
    EXPECT_EQ(reader.total(), 35);
    run_once("b", 1);
    const Publisher late("c", huge);
    EXPECT_EQ(reader.total(), 36);
    EXPECT_EQ(reader.received, 36);
  });
}

TEST(Room, WhatOthersHoldIsNeverTaken) {
  with_shared_memory("size=2m", [] {
    Reader reader;
    Subscriber viewer({"a"}, queued(3));
    Publisher publisher("a", {.message_bytes_max = frame_bytes, .latched = true});
    send(publisher, 0, 30);
    shm::Event borrowed;
    while (!std::holds_alternative<Message>(borrowed)) borrowed = reader.consumer.poll();
    const Publisher late("b", huge);
    EXPECT_TRUE(std::ranges::equal(std::get<Message>(borrowed).data(), counted(0, frame_bytes)));
    for (std::uint64_t i = 0; i < 3; ++i)
      EXPECT_TRUE(std::ranges::equal(viewer.receive(0s).value().data(), counted(i, frame_bytes)));
    EXPECT_TRUE(std::ranges::equal(Subscriber({"a"}).receive(0s).value().data(), counted(29, frame_bytes)));
    EXPECT_EQ(reader.total(), 29);
    EXPECT_GT(reader.given_up, 0);
  });
}

TEST(Room, ASubscribersQueueComesBeforeARecorders) {
  with_shared_memory("size=2m", [] {
    Reader reader;
    run_once("a", 40);
    Subscriber subscriber({"b"}, queued(30));
    run_once("b", 30);
    EXPECT_EQ(drain(subscriber), range(0, 30));
    EXPECT_EQ(reader.total(), 70);
  });
}

// Such are the subscribers of dimos's modules.
TEST(Room, AnElasticSubscribersQueueGrowsAtTheCostOfARecorders) {
  with_shared_memory("size=4m", [] {
    Reader recorder;
    Publisher other("a", camera);
    send(other, 0, 100);
    shm::Interest only_b = elastic();
    only_b.rules.front().pattern = "b";
    Reader subscriber{.consumer = shm::Consumer(only_b)};
    run_once("b", 40);
    EXPECT_EQ(subscriber.total(), 40);
    EXPECT_EQ(subscriber.received, 40);
    EXPECT_EQ(recorder.total(), 140);
  });
}

// Such is the recorder of release 0.1.0, which pins nothing.
TEST(Room, AnElasticConsumerThatDoesNotYieldKeepsItsMessages) {
  with_shared_memory("size=2m", [] {
    Reader reader{.consumer = shm::Consumer(elastic())};
    run_once("a", 30);
    EXPECT_THAT([] { Publisher("b", huge); }, FailsWith(Errc::no_space));
    EXPECT_EQ(reader.total(), 30);
    EXPECT_EQ(reader.received, 30);
  });
}

TEST(Room, AHopelessRequestTakesNothing) {
  with_shared_memory("size=2m", [] {
    Reader reader;
    run_once("a", 30);
    EXPECT_THAT([] { Publisher("b", {.message_bytes_max = 1 << 20}); }, FailsWith(Errc::no_space));
    EXPECT_EQ(reader.total(), 30);
    EXPECT_EQ(reader.received, 30);
  });
}

TEST(Room, ATakerKilledWhileCountingLeavesALossOfUnknownSize) {
  Reader reader;
  run_once("a", 3, 64);
  constexpr std::uint64_t lane = offsetof(shm::TopicHeader, lanes);
  const std::filesystem::path file = topic_files().at(0);
  poke(file, lane + offsetof(shm::Lane, opened_by), shm::dropping_mark(peek<std::uint64_t>(file, lane)));
  EXPECT_EQ(reader.total(), 0);
  reader.consumer.close();
  EXPECT_THAT(std::get<Loss>(reader.consumer.poll()), IsLoss("no_memory", 0, 0));
}

TEST(Room, TakingWhileOthersPublishAndReadTearsNothing) {
  with_shared_memory("size=2m", [] {
    Reader reader;
    const std::filesystem::path enough = scratch() / "enough";
    Process publisher([&] {
      Publisher busy("a", camera);
      std::uint64_t count = 0;
      for (; !std::filesystem::exists(enough); count += 20) send(busy, count, 20);
      std::printf("%s", std::to_string(count).c_str());
      return std::fflush(stdout);
    });
    Process taker([]() -> int {
      const auto domain = shm::Domain::join(shm::Folder::from_environment());
      for (std::mt19937 random(1);;) shm::make_room(*domain, {.bytes = (1500 + random() % 400) << 10, .patience = {}});
    });
    EXPECT_TRUE(eventually([&] {
      for (int i = 0; i < 10; ++i) reader.step();
      return reader.received > 100 && reader.given_up > 100;
    }));
    write_file(enough, {});
    ASSERT_EQ(publisher.wait(), 0) << publisher.err();
    const std::uint64_t count = std::stoull(publisher.out());
    EXPECT_TRUE(eventually([&] { return reader.total() >= count; }));
    EXPECT_EQ(reader.total(), count);
  });
}

}  // namespace
}  // namespace reel::test
