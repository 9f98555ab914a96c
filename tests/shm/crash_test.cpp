// Real processes, killed at random instants while they join, work and leave.

#include <csignal>
#include <ctime>
#include <deque>
#include <random>
#include <thread>

#include <sys/mman.h>

#include "os/error.hpp"
#include "shm/audit.hpp"
#include "shm/probes.hpp"

namespace reel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

constexpr int kills_per_phase = 300;
constexpr std::uint64_t messages_per_life = 12;
constexpr std::size_t depth = 4;

enum Phase { joining, working, leaving, gone };

/// What a victim has done so far, in memory that outlives it. Volatile keeps the stores in step with the deeds.
struct Life {
  volatile Phase phase = joining;
  volatile std::uint64_t publisher = 0;
  volatile std::uint64_t started = 0;   ///< Calls of publish(),
  volatile std::uint64_t finished = 0;  ///< and those that returned.
  Phase fatal = gone;
  os::Duration delay{};
  os::Time entered;
  std::array<os::Duration, gone> took{};

  /// On entering the fatal phase, has the kernel send SIGKILL after `delay`, at whatever instruction that finds.
  void enter(Phase next) {
    if (next != joining) took[phase] = os::Clock::now() - entered;
    phase = next;
    if (next == fatal && next != gone) {
      sigevent event{.sigev_signo = SIGKILL, .sigev_notify = SIGEV_SIGNAL};
      const itimerspec when{.it_value = os::to_timespec(delay)};
      timer_t timer{};
      if (::timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || ::timer_settime(timer, 0, &when, nullptr) != 0) {
        throw os::system_error("cannot set a timer");
      }
    }
    entered = os::Clock::now();
  }
};

/// Runs one victim after another. It learns how long each phase takes, so the instants cover it in any build.
class Killer {
 public:
  Killer(std::function<void(Life&)> victim, std::function<void()> meanwhile)
      : victim_(std::move(victim)), meanwhile_(std::move(meanwhile)) {
    void* memory = ::mmap(nullptr, sizeof(Life), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw os::system_error("cannot map memory");
    life_ = static_cast<Life*>(memory);
  }
  Killer(const Killer&) = delete;
  Killer& operator=(const Killer&) = delete;
  ~Killer() { ::munmap(life_, sizeof(Life)); }

  /// Whether enough victims have died inside each phase.
  [[nodiscard]] bool done() const { return std::ranges::min(kills_) >= sampled(kills_per_phase); }

  /// The first victim lives out its life. Throws if one fails a check of its own, or is stuck.
  const Life& next() {
    Life& life = *std::construct_at(life_);
    if (lives_++ > 0) {
      life.fatal = static_cast<Phase>(std::ranges::min_element(kills_) - kills_.begin());
      life.delay = 1ns + lasts_[life.fatal] * static_cast<int>(random_() % 1024) / 1024;
    }
    Process process([&] {
      life.enter(joining);
      victim_(life);
      life.enter(gone);
      return 0;
    });
    for (const os::Time deadline = os::Clock::now() + patience; process.running();) {
      if (os::Clock::now() > deadline) throw std::runtime_error("a victim is stuck");
      meanwhile_();
      std::this_thread::sleep_for(20us);
    }
    if (process.wait() != 0 && process.wait() != 128 + SIGKILL) {
      throw std::runtime_error(fmt::format("victim {} ended with {}: {}", lives_, process.wait(), process.err()));
    }
    if (life.phase != gone) ++kills_[life.phase];
    for (int phase = joining; phase < life.phase; ++phase) {
      lasts_[phase] = lives_ == 1 ? life.took[phase] : std::min(life.took[phase], 2 * lasts_[phase]);
    }
    return life;
  }

 private:
  std::function<void(Life&)> victim_;
  std::function<void()> meanwhile_;
  Life* life_;
  std::mt19937 random_{1};
  int lives_ = 0;
  std::array<int, gone> kills_{};
  std::array<os::Duration, gone> lasts_{};
};

enum class Role { plain, waiting, latched };

void live_as_publisher(Life& life, Role role) {
  Publisher publisher("a", {.message_bytes_max = patterned.message_bytes_max, .latched = role == Role::latched});
  life.publisher = publisher.id();
  life.enter(working);
  for (std::uint64_t i = 0; i < messages_per_life; ++i) {
    if (role == Role::waiting && !publisher.wait_for_room(patience)) throw std::runtime_error("no room");
    const Bytes payload = pattern(i);
    life.started = i + 1;
    publisher.publish(payload);
    life.finished = i + 1;
  }
  life.enter(leaving);
}

/// The subscribers that outlive a batch of publishers.
struct Survivors {
  Audit narrow{queued(depth)};
  Audit wide{queued(messages_per_life)};
  Audit latest{{}};

  void drain() {
    for (Audit* audit : {&narrow, &wide, &latest}) audit->drain();
  }
};

void kill_publishers(Role role) {
  std::optional<Survivors> survivors;
  Killer killer([&](Life& life) { live_as_publisher(life, role); },
                [&] {
                  survivors->drain();
                  if (role == Role::latched) Audit({}, Audit::Start::any_time).drain();
                });
  while (!killer.done()) {
    Survivors& heard = survivors.emplace();
    std::map<std::uint64_t, std::uint64_t> started;
    for (int i = 0; i < 50 && !killer.done(); ++i) {
      const Life& life = killer.next();
      const std::uint64_t id = life.publisher;
      started[id] = life.started;
      heard.drain();
      for (Audit* audit : {&heard.narrow, &heard.wide, &heard.latest}) ASSERT_GE(audit->next[id], +life.finished);
    }
    // A message that reached only one of them is the other's loss, once the death is noticed.
    ASSERT_TRUE(eventually([&] {
      heard.drain();
      const auto agreed = [&](const auto& one) { return heard.narrow.next[one.first] == heard.wide.next[one.first]; };
      return std::ranges::all_of(started, agreed);
    }));
    for (const auto& [id, count] : heard.wide.next) ASSERT_LE(count, started[id]);
    ASSERT_THAT(heard.wide.lost, testing::Each(Key("publisher_died")));
    ASSERT_TRUE(role != Role::waiting || !heard.narrow.lost.contains("queue_overflow"));
    survivors.reset();
    ASSERT_FALSE(std::filesystem::exists(shm_directory()));
  }
}

TEST(Killed, Publishers) { kill_publishers(Role::plain); }
TEST(Killed, WaitingPublishers) { kill_publishers(Role::waiting); }
TEST(Killed, LatchedPublishers) { kill_publishers(Role::latched); }

void live_as_subscriber(Life& life, const SubscriberOptions& options) {
  Audit audit(options, Audit::Start::any_time);
  life.enter(working);
  std::deque<Message> borrowed;
  for (int i = 0; i < 5; ++i) {
    borrowed.push_back(audit.receive(patience).value());
    Audit::check_whole(borrowed.front());
    if (borrowed.size() > 2) borrowed.pop_front();
  }
  if (!audit.lost.empty()) throw std::runtime_error("a waiting publisher lost a message");
  life.enter(leaving);
}

void kill_subscribers(const SubscriberOptions& options) {
  Audit witness(queued(depth));
  Publisher publisher("a", patterned);
  std::uint64_t published = 0;
  const auto send = [&] {
    publisher.publish(pattern(published++));
    witness.drain();
  };
  Killer killer([&](Life& life) { live_as_subscriber(life, options); },
                [&] {
                  for (std::size_t i = 0; i < depth && publisher.wait_for_room(0s); ++i) send();
                });
  killer.next();
  const auto file_size = [] { return std::filesystem::file_size(topic_files().at(0)); };
  const std::uintmax_t size = file_size();
  while (!killer.done()) killer.next();
  ASSERT_TRUE(publisher.wait_for_room(patience));

  // Everything that the file was sized for, in use at once: both loans, and a full queue for each subscriber.
  const std::size_t deepest = options.delivery == Delivery::queued ? depth : shm::latest_depth;
  Audit successor(queued(deepest), Audit::Start::any_time);
  for (std::size_t i = 0; i < deepest; ++i) send();
  for (std::size_t i = 0; i < depth; ++i) publisher.publish(pattern(published++));
  for (Loan& loan : std::array{publisher.loan(2048), publisher.loan(2048)}) std::ranges::fill(loan.data(), std::byte{});
  successor.drain();
  witness.drain();
  EXPECT_EQ(successor.received, deepest);
  EXPECT_EQ(witness.received, published);
  EXPECT_THAT(witness.lost, IsEmpty());
  EXPECT_EQ(file_size(), size);
}

TEST(Killed, QueuedSubscribers) { kill_subscribers(queued(depth)); }
TEST(Killed, LatestSubscribers) { kill_subscribers({}); }

// With nobody else there, each victim cleans up after the last, makes the domain, and removes it.
TEST(Killed, OnlyUsersOfADomain) {
  Killer killer(
      [](Life& life) {
        Audit audit(queued(depth));
        Publisher publisher("a", patterned);
        life.enter(working);
        for (std::uint64_t i = 0; i < depth; ++i) publisher.publish(pattern(i));
        audit.drain();
        if (audit.received != depth || topic_files().size() != 1) throw std::runtime_error("it met leftovers");
        life.enter(leaving);
      },
      [] {});
  while (!killer.done()) {
    if (killer.next().phase != gone) continue;
    ASSERT_FALSE(std::filesystem::exists(shm_directory()));
  }
  std::ignore = Subscriber({"a"});
  EXPECT_FALSE(std::filesystem::exists(shm_directory()));
}

// The random kills hit this window only now and then.
TEST(Killed, InTheMiddleOfAFanOutIsALossOfOne) {
  std::vector<Loss> losses;
  Subscriber subscriber({"a"}, queued(depth, &losses));
  Process sender([] {
    Publisher publisher("a", small);
    publish(publisher, {0, 1});
    poke(topic_files().at(0), offsetof(shm::TopicHeader, begun), std::uint64_t{3});
    return std::raise(SIGKILL);
  });
  ASSERT_EQ(sender.wait(), 128 + SIGKILL);
  EXPECT_EQ(drain(subscriber), range(0, 2));
  EXPECT_TRUE(eventually([&] { return drain(subscriber).empty() && topic_files().empty(); }));
  EXPECT_THAT(losses, ElementsAre(IsLoss("publisher_died", 2, 1)));
}

}  // namespace
}  // namespace reel::test
