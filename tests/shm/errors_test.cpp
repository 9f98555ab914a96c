// Each way to go wrong gives a clear error, to the party that can act on it, and stops nothing else.

#include <cstdlib>
#include <random>

#include <fmt/format.h>

#include "shm/helpers.hpp"
#include "shm/probes.hpp"
#include "shm/subscribe/consumer.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::uint64_t version_offset = offsetof(shm::Preamble, version);
constexpr std::uint64_t lanes_offset = offsetof(shm::TopicHeader, lanes);

auto receiving(Subscriber& subscriber) {
  return [&subscriber] { std::ignore = subscriber.receive(0s); };
}

auto making_publisher(const std::string& topic, const PublisherOptions& options = small) {
  return [=] { const Publisher publisher(topic, options); };
}

auto making_subscriber(const std::vector<std::string>& patterns, const SubscriberOptions& options = {}) {
  return [=] { const Subscriber subscriber(patterns, options); };
}

TEST(Errors, TooLargeAMessageTakesNoSequenceNumber) {
  Subscriber subscriber({"a"});
  Publisher publisher("a", small);
  EXPECT_THAT([&] { publisher.publish(Bytes(65)); }, FailsWith(Errc::too_large, "65 bytes does not fit the 64-byte"));
  EXPECT_THAT([&] { publisher.loan(8).commit(9); }, FailsWith(Errc::too_large, "9 bytes of a loan of 8"));
  publish(publisher, {1});
  EXPECT_EQ(subscriber.receive(0s).value().sequence(), 0);
}

TEST(Errors, PublishersOfATopicMustAgreeOnItsTypeWhileTheyLive) {
  const Subscriber keeps_the_file({"a"});
  std::optional<Publisher> first(Publisher("a#x.Imu"));
  EXPECT_THAT(making_publisher("a#x.Image"), FailsWith(Errc::type_mismatch, "type 'x.Imu', not 'x.Image'"));
  EXPECT_NO_THROW(making_publisher("a#x.Imu")());
  first.reset();
  EXPECT_NO_THROW(making_publisher("a#x.Image")());
}

TEST(Errors, SubscriberHearsOfAWrongTypeOnceAndGoesOn) {
  Subscriber subscriber({"*"}, {.delivery = Delivery::queued, .type = "x.Imu"});
  Publisher wrong("a#x.Image", small);
  Publisher right("b#x.Imu", small);
  publish(wrong, {1});
  publish(right, {2});
  EXPECT_THAT(receiving(subscriber), FailsWith(Errc::type_mismatch, "'x.Image', but this subscriber takes 'x.Imu'"));
  EXPECT_THAT(drain(subscriber), ElementsAre(2));
}

TEST(Errors, DomainOfAnotherVersionOrDamagedIsRefusedWhileInUse) {
  std::optional<Process> holder;
  holder.emplace([]() -> int {
    const Subscriber subscriber({"a"});
    stay_until_killed();
  });
  ASSERT_TRUE(holder->prints("ready"));
  poke(domain_file(), version_offset, std::uint32_t{99});
  EXPECT_THAT(making_publisher("a"), FailsWith(Errc::version_mismatch, "format 99, and this program"));
  EXPECT_THAT(making_subscriber({"a"}), FailsWith(Errc::version_mismatch, "format 99, and this program"));
  poke(domain_file(), 0, 'X');
  EXPECT_THAT(making_publisher("a"), FailsWith(Errc::damaged, domain_file()));
  holder.reset();
  EXPECT_NO_THROW(making_publisher("a")());
}

TEST(Errors, UnreadablePublisherFileIsReportedOnceAndOthersAreHeard) {
  struct Case {
    std::uint64_t offset;
    Errc code;
    const char* words;
  };
  for (const Case& bad :
       {Case{version_offset, Errc::version_mismatch, "format 99"}, Case{0, Errc::damaged, "does not start as"},
        Case{offsetof(shm::TopicIdentity, message_bytes_max) + 4, Errc::damaged, "makes no sense"},
        Case{offsetof(shm::TopicIdentity, topic), Errc::damaged, "makes no sense"}}) {
    std::vector<Loss> losses;
    Subscriber subscriber({"*"}, queued(4, &losses));
    const Publisher spoilt("a", small);
    poke(topic_files().at(0), bad.offset, std::uint32_t{99});
    Publisher sound("b", small);
    publish(sound, {1});
    EXPECT_THAT(receiving(subscriber), FailsWith(bad.code, bad.words));
    EXPECT_THAT(drain(subscriber), ElementsAre(1));
    EXPECT_THAT(losses, ElementsAre(IsLoss("damaged", 0, 0)));
  }
}

TEST(Errors, FileThatIsCutShortIsNotMapped) {
  Subscriber subscriber({"*"});
  const Publisher publisher("a", small);
  write_file(shm_directory() / "pub-short", ByteView(read_file(topic_files().at(0))).first(100));
  EXPECT_THAT(receiving(subscriber), FailsWith(Errc::damaged, "cut short"));
}

TEST(Errors, QueueThatPointsOutsideTheFileHarmsOnlyItsSubscriber) {
  std::vector<Loss> losses;
  Subscriber harmed({"a"}, queued(4, &losses));
  Subscriber spared({"a"}, queued());
  Publisher publisher("a", small);
  publish(publisher, {1});
  const auto grant = peek<shm::Grant>(topic_files().at(0), lanes_offset + offsetof(shm::Lane, grant));
  poke(topic_files().at(0), grant.cells_block * shm::block_bytes, ~std::uint32_t{0});
  EXPECT_THAT(receiving(harmed), FailsWith(Errc::damaged, "lies outside"));
  EXPECT_THAT(drain(harmed), IsEmpty());
  EXPECT_THAT(losses, ElementsAre(IsLoss("damaged", 0, 0)));
  EXPECT_THAT(drain(spared), ElementsAre(1));
}

/// Overwrites a word of the counters, of the two lanes in use, or of the slot headers and cells after them.
void scribble(const std::filesystem::path& file, std::mt19937& random) {
  const auto below = [&](std::uint64_t limit) { return static_cast<std::uint32_t>(random() % limit); };
  const std::uint64_t size = std::filesystem::file_size(file);
  const std::uint64_t block = below((size - sizeof(shm::TopicHeader)) / shm::block_bytes);
  const std::uint64_t in_pool = sizeof(shm::TopicHeader) + block * shm::block_bytes + below(32);
  const std::array<std::uint64_t, 6> places{offsetof(shm::TopicHeader, begun) + below(24),
                                            lanes_offset + below(2 * sizeof(shm::Lane)),
                                            in_pool,
                                            in_pool,
                                            in_pool,
                                            offsetof(shm::TopicHeader, room)};
  const std::uint64_t offset = places[below(places.size())] / 4 * 4;
  const auto old = peek<std::uint32_t>(file, offset);
  const std::array<std::uint32_t, 7> values{
      0, ~0U, old + 1, old ^ 1U << below(32), below(16), below(~0U), below(size / shm::block_bytes + 2)};
  poke(file, offset, values[below(values.size())]);
}

/// Returns how often a subscriber noticed.
int run_with_scribbles(unsigned seed) {
  std::mt19937 random(seed);
  Publisher publisher("a", {.message_bytes_max = 64, .latched = seed % 2 == 0});
  const std::filesystem::path file = topic_files().at(0);
  publish(publisher, {0});
  int noticed = 0;
  {
    std::array subscribers{Subscriber({"a"}, queued(4)), Subscriber({"a"})};
    for (std::uint64_t step = 0; step < 40; ++step) {
      std::ignore = publisher.wait_for_room(0s);
      publish(publisher, range(step, random() % 4));
      scribble(file, random);
      try {
        const auto message = subscribers[random() % 2].receive(0s);
        if (!message) continue;
        EXPECT_LE(text(message->data()).size(), 64);
      } catch (const Error& error) {
        EXPECT_THAT(error.code(), testing::AnyOf(Errc::damaged, Errc::no_space)) << error.what();
        ++noticed;
      }
    }
  }
  // The publisher's own accounts are private, so it has every slot for the next subscriber.
  publish(publisher, {0});
  Subscriber fresh({"a"}, queued(9));
  drain(fresh);
  publish(publisher, range(0, 9));
  EXPECT_EQ(drain(fresh), range(0, 9));
  return noticed;
}

TEST(Errors, ScribblesOnALiveFileCrashAndHangNobody) {
  Process child([] {
    int noticed = 0;
    for (unsigned seed = 0; seed < 500 && !HasFailure(); seed += sweep_stride()) {
      fmt::print(stderr, "{} ", seed);
      noticed += run_with_scribbles(seed);
    }
    EXPECT_GT(noticed, 50 / sweep_stride());
    return HasFailure() ? 1 : 0;
  });
  EXPECT_EQ(child.wait(), 0) << child.out() << "seeds: " << child.err();
}

void with_one_mib_of_shared_memory(const std::function<void()>& body) { with_shared_memory("size=1m", body); }

TEST(Errors, TooLittleMemoryForAPublisherGivesBothSizes) {
  with_one_mib_of_shared_memory([] {
    EXPECT_THAT(
        making_publisher("a", {.message_bytes_max = 4 << 20}),
        AllOf(FailsWith(Errc::no_space, "a publisher of 'a': it needs 8"), FailsWith(Errc::no_space, "KiB free")));
    EXPECT_TRUE(std::filesystem::is_empty(scratch() / "small"));
    EXPECT_NO_THROW(making_publisher("a", {.message_bytes_max = 256 << 10})());
  });
}

TEST(Errors, TooLittleMemoryForAQueueIsThatSubscribersErrorAndLoss) {
  with_one_mib_of_shared_memory([] {
    std::vector<Loss> losses;
    Subscriber greedy({"a"}, queued(64, &losses));
    Subscriber modest({"a"}, queued(3));
    Publisher publisher("a", {.message_bytes_max = 64 << 10});
    EXPECT_TRUE(publisher.wait_for_room(0s));
    for (std::uint64_t i = 0; i < 3; ++i) publisher.publish(counted(i, 64 << 10));
    EXPECT_THAT(receiving(greedy), FailsWith(Errc::no_space, "the queue of 'a': it needs 4"));
    EXPECT_THAT(drain(greedy), IsEmpty());
    EXPECT_THAT(losses, ElementsAre(IsLoss("no_memory", 0, 3)));
    EXPECT_EQ(drain(modest), range(0, 3));
  });
}

TEST(Errors, AQueueThatFitsOnceSurvivesTheMoveToANewFile) {
  with_one_mib_of_shared_memory([] {
    Subscriber subscriber({"a"}, queued(32));
    Publisher publisher("a", {.message_bytes_max = 16 << 10});
    const auto files = [] { return std::distance(std::filesystem::directory_iterator(scratch() / "small"), {}); };
    for (const auto& entry : std::filesystem::directory_iterator(scratch() / "small")) {
      if (entry.path().filename() != "domain") std::filesystem::remove(entry);
    }
    ASSERT_TRUE(eventually([&] { return publisher.wait_for_room(0s) && files() == 2; }));
    publish(publisher, range(0, 32));
    EXPECT_EQ(drain(subscriber), range(0, 32));
  });
}

TEST(Errors, AnElasticQueueThatCannotGrowBlamesTheMemory) {
  with_one_mib_of_shared_memory([] {
    shm::Interest interest = shm::Interest::of({"a"}, queued(8));
    interest.elastic = true;
    shm::Consumer consumer(interest);
    Publisher publisher("a", {.message_bytes_max = 16 << 10});
    write_file(scratch() / "small" / "filler", Bytes(700 << 10));
    publish(publisher, range(0, 8));
    // Only its first four slots may come from the quarter that is kept free.
    for (std::uint64_t i = 0; i < 4; ++i) EXPECT_EQ(std::get<Message>(consumer.poll()).sequence(), i);
    EXPECT_THAT(std::get<Loss>(consumer.poll()), IsLoss("no_memory", 4, 4));
    EXPECT_THAT(std::get<shm::Trouble>(consumer.poll()).error.what(),
                testing::ContainsRegex("could not grow to 128.* has only [0-9].* free, .* kept for other programs"));
  });
}

TEST(Errors, MemoryThatRunsOutLaterRaisesNoSignal) {
  with_one_mib_of_shared_memory([] {
    Subscriber subscriber({"a"}, queued(8));
    Publisher publisher("a", {.message_bytes_max = 64 << 10});
    EXPECT_THAT([] { write_file(scratch() / "small" / "filler", Bytes(1 << 20)); }, FailsWith(Errc::no_space));
    EXPECT_THAT(making_subscriber({"a"}), FailsWith(Errc::no_space, "a subscriber"));
    for (std::uint64_t i = 0; i < 8; ++i) publisher.publish(counted(i, 64 << 10));
    EXPECT_EQ(drain(subscriber), range(0, 8));
  });
}

TEST(Errors, AnotherUserNeedsAMode) {
  const auto as_nobody = [](const std::function<void()>& body) {
    in_child("root", [] { return ::geteuid() == 0 && ::setgid(65534) == 0 && ::setuid(65534) == 0; }, body);
  };
  {
    const Subscriber subscriber({"a"});
    as_nobody([] { EXPECT_THAT(making_publisher("a"), FailsWith(Errc::system, "REEL_SHM_MODE")); });
  }
  if (IsSkipped()) return;
  ::setenv("REEL_SHM_MODE", "666", 1);
  Subscriber subscriber({"a"});
  as_nobody([] { Publisher("a", small).publish(counted(1)); });
  EXPECT_THAT(drain(subscriber), ElementsAre(1));
}

TEST(Limits, SubscribersOfADomain) {
  std::vector<Subscriber> all;
  all.reserve(shm::consumers_max);
  while (all.size() < shm::consumers_max) all.push_back(Subscriber({"a"}));
  EXPECT_THAT(making_subscriber({"b"}), FailsWith(Errc::limit_exceeded, "limit of 512 subscribers"));
  Publisher publisher("a", small);
  EXPECT_TRUE(publisher.wait_for_subscribers(shm::consumers_max, 0s));
  publish(publisher, {1});
  EXPECT_THAT(drain(all.back()), ElementsAre(1));
  all.pop_back();
  EXPECT_NO_THROW(making_subscriber({"b"})());
}

TEST(Limits, OpenLoans) {
  Publisher publisher("a", small);
  Loan first = publisher.loan(8);
  const Loan second = publisher.loan(8);
  EXPECT_THAT([&] { publish(publisher, {1}); }, FailsWith(Errc::limit_exceeded, "2 loans"));
  first.commit();
  EXPECT_NO_THROW(publish(publisher, {1}));
}

TEST(Limits, BorrowsOfALatestSubscriber) {
  Subscriber subscriber({"a"});
  Publisher publisher("a", small);
  std::vector<Message> held;
  for (std::uint64_t i = 0; i < shm::latest_borrows_max; ++i) {
    publish(publisher, {i});
    held.push_back(subscriber.receive(0s).value());
  }
  publish(publisher, range(10, 10));
  EXPECT_THAT(receiving(subscriber), FailsWith(Errc::limit_exceeded, "holds 3 messages"));
  for (std::uint64_t i = 0; i < held.size(); ++i) EXPECT_EQ(counter_of(held[i].data()), i);
  held.pop_back();
  EXPECT_THAT(drain(subscriber), ElementsAre(19));
}

TEST(Limits, NamesSizesAndSettings) {
  const std::string longest(shm::name_bytes_max, 'n');
  Subscriber subscriber({longest});
  Publisher(longest, small).publish(counted(1));
  EXPECT_EQ(subscriber.receive(0s).value().topic(), longest);
  EXPECT_THAT(making_publisher(longest + "n"), FailsWith(Errc::limit_exceeded, "shorten it to 255"));
  EXPECT_THAT(making_publisher(""), FailsWith(Errc::invalid_argument, "empty"));
  EXPECT_THAT(making_publisher("a", {.message_bytes_max = shm::message_bytes_limit + 1}),
              FailsWith(Errc::limit_exceeded, "512"));
  EXPECT_THAT(making_subscriber(std::vector<std::string>(shm::rules_max + 1, "a")),
              FailsWith(Errc::limit_exceeded, "1024"));
  EXPECT_THAT(making_subscriber({}), FailsWith(Errc::invalid_argument, "needs a topic"));
  EXPECT_THAT(making_subscriber({"a"}, queued(0)), FailsWith(Errc::invalid_argument, "queue_messages"));
  ::setenv("REEL_DOMAIN", "a/b", 1);
  EXPECT_THAT(making_publisher("a"), FailsWith(Errc::invalid_argument, "REEL_DOMAIN"));
  ::setenv("REEL_SHM_MODE", "rw", 1);
  EXPECT_THAT(making_publisher("a"), FailsWith(Errc::invalid_argument, "REEL_SHM_MODE"));
}

}  // namespace
}  // namespace reel::test
