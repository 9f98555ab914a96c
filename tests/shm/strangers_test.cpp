// A publisher whose file a subscriber may not open is reported at once, and only if it owes that subscriber something.

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <sys/stat.h>

#include "reel/topics.hpp"
#include "shm/helpers.hpp"
#include "shm/probes.hpp"
#include "shm/subscribe/consumer.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

bool drop_root() { return ::geteuid() != 0 || ::setuid(65534) == 0; }

/// Runs `body` as a user whom a file's mode binds.
void unprivileged(const std::function<void()>& body) { in_child("another user than root", drop_root, body); }

void forbid_all() {
  for (const std::filesystem::path& file : topic_files()) ASSERT_EQ(::chmod(file.c_str(), 0), 0);
}

/// The errors and losses that are there now, as text.
std::vector<std::string> heard(shm::Consumer& consumer) {
  std::vector<std::string> texts;
  for (shm::Event event; (event = consumer.poll()).index() != 0;) {
    if (const auto* trouble = std::get_if<shm::Trouble>(&event)) texts.emplace_back(trouble->error.what());
    if (const auto* loss = std::get_if<Loss>(&event)) texts.push_back(loss->cause + ' ' + loss->topic);
  }
  return texts;
}

std::vector<std::string> heard_by(const std::vector<shm::Rule>& rules) {
  shm::Consumer consumer({.rules = rules, .delivery = Delivery::queued, .ignore_leading_slash = true});
  consumer.close();
  return heard(consumer);
}

TEST(Strangers, OneThatCameAndWentUnseenIsALossOfUnknownSize) {
  unprivileged([] {
    std::vector<Loss> losses;
    Subscriber subscriber({"*"}, queued(4, &losses));
    Publisher("/a b-c#x.Scan", small).publish(counted(0));
    forbid_all();
    EXPECT_THAT([&] { drain(subscriber); }, FailsWith(Errc::system, "a publisher of '/a b-c' cannot be heard"));
    EXPECT_THAT(drain(subscriber), IsEmpty());
    EXPECT_THAT(losses, ElementsAre(AllOf(IsLoss("source_failed", 0, 0), Field(&Loss::topic, "/a b-c"),
                                          Field(&Loss::type, "x.Scan"))));
  });
}

TEST(Strangers, OnlyAWantedTopicIsReported) {
  unprivileged([] {
    const Publisher lidar("/lidar#x.Scan", small);
    forbid_all();
    const auto named = ElementsAre(HasSubstr("'/lidar' cannot be heard"), "source_failed /lidar");
    const auto check = [&](const auto& for_a_glob) {
      EXPECT_THAT(heard_by({{"lidar", 4, 64}}), named);
      EXPECT_THAT(heard_by({{"/lidar#x.Scan", 4, 64}}), named);
      EXPECT_THAT(heard_by({{"imu", 4, 64}}), IsEmpty());
      EXPECT_THAT(heard_by({{"lidar"}, {"*", 4, 64}}), IsEmpty());
      EXPECT_THAT(heard_by({{"li*", 4, 64}}), for_a_glob);
    };
    check(named);
    // Release 0.1.0 does not spell the topic out.
    const std::string spelt = topic_files().at(0);
    std::filesystem::rename(spelt, spelt.substr(0, spelt.rfind('-')));
    check(ElementsAre(HasSubstr(topic_files().at(0).filename().string() + " cannot be heard"), "source_failed "));
  });
}

TEST(Strangers, OneThatIsOpenedUpIsHeard) {
  unprivileged([] {
    Subscriber subscriber({"a"}, queued());
    Publisher publisher("a", small);
    publish(publisher, {7});
    forbid_all();
    EXPECT_THAT([&] { drain(subscriber); }, FailsWith(Errc::system, "another user"));
    ASSERT_EQ(::chmod(topic_files().at(0).c_str(), 0600), 0);
    EXPECT_EQ(counter_of(subscriber.receive(patience).value().data()), 7);
  });
}

TEST(Strangers, LeftoversTroubleNobodyAndGoWithTheLastSubscriber) {
  unprivileged([] {
    std::optional<Subscriber> earlier(Subscriber({"a"}, queued()));
    Publisher("a#old.Type", small).publish(counted(0));
    forbid_all();
    EXPECT_THAT(heard_by({{"*", 4, 64}}), IsEmpty());
    EXPECT_THAT(list_topics(0s, nullptr), IsEmpty());
    EXPECT_NO_THROW(Publisher("a#new.Type", small));
    earlier.reset();
    EXPECT_FALSE(std::filesystem::exists(shm_directory()));
  });
}

TEST(Strangers, OneNeitherWaitsForARecorderNorLeavesItsFileForIt) {
  if (::geteuid() != 0) GTEST_SKIP() << "needs root";
  Process recorder([]() -> int {
    std::ignore = drop_root();
    shm::Consumer consumer({.rules = {{"*", 4, 4096}}, .delivery = Delivery::queued, .elastic = true},
                           shm::Yields::yes);
    std::puts("subscribed");
    std::fflush(stdout);
    if (!eventually([&] { return !heard(consumer).empty(); })) return 1;
    stay_until_killed();
  });
  ASSERT_TRUE(recorder.prints("subscribed"));
  {
    Publisher publisher("a", small);
    ASSERT_TRUE(recorder.prints("ready"));
    for (const std::uint64_t counter : range(0, 8)) {
      ASSERT_TRUE(publisher.wait_for_room(patience));
      publisher.publish(counted(counter));
    }
  }
  EXPECT_THAT(topic_files(), IsEmpty());
}

TEST(Strangers, WhatACrashUnderSudoLeavesIsClearedByItsUser) {
  if (::geteuid() != 0) GTEST_SKIP() << "needs root";
  Process driver([]() -> int {
    ::setenv("SUDO_UID", "65534", 1);
    const Publisher publisher("a", small);
    stay_until_killed();
  });
  ASSERT_TRUE(driver.prints("ready"));
  unprivileged([] { EXPECT_THAT([] { Subscriber({"a"}); }, FailsWith(Errc::system, "another user")); });
  driver.signal(SIGKILL);
  driver.wait();
  unprivileged([] {
    EXPECT_THAT(heard_by({{"*", 4, 64}}), IsEmpty());
    EXPECT_FALSE(std::filesystem::exists(shm_directory()));
  });
}

TEST(Strangers, ADomainFileIsReplacedOnlyOnceItsUsersAreGone) {
  Process holder([]() -> int {
    std::ignore = drop_root();
    const Publisher publisher("a", small);
    forbid_all();
    ::chmod(domain_file().c_str(), 0);
    stay_until_killed();
  });
  ASSERT_TRUE(holder.prints("ready"));
  unprivileged([] { EXPECT_THAT([] { Subscriber({"a"}); }, FailsWith(Errc::system, "another user")); });
  holder.signal(SIGKILL);
  holder.wait();
  unprivileged([] {
    EXPECT_THAT(heard_by({{"*", 4, 64}}), IsEmpty());
    EXPECT_FALSE(std::filesystem::exists(shm_directory()));
  });
}

}  // namespace
}  // namespace reel::test
