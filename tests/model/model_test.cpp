// Checks the real ring, mailbox and doorbell in every interleaving, with loads that may return stale values. The code
// around them follows OutLane, Inlet, Subscriber::receive() and ThreadWatch. docs/shared-memory.md has the limits.

#include <bit>

#include <gmock/gmock.h>

#include "model/checker.hpp"
#include "os/wait/doorbell.hpp"
#include "shm/files/ring.hpp"

namespace reel::model {
namespace {

using testing::UnorderedElementsAre;
using Ring = shm::BasicRing<Machine>;
using Mailbox = shm::BasicMailbox<Machine>;
using Doorbell = os::BasicDoorbell<Machine>;

constexpr auto relaxed = std::memory_order_relaxed;
constexpr auto acquire = std::memory_order_acquire;
constexpr auto release = std::memory_order_release;

// Two litmus tests show that the checker reorders at all.

struct StoreBuffering : Model<StoreBuffering, 2> {
  std::array<Atomic<int>, 2> flags;
  int seen = 0;

  void thread(unsigned index) {
    flags[index].store(1, relaxed);
    Machine::fence(std::memory_order_seq_cst);
    const int other = flags[1 - index].load(relaxed);
    seen += other;
  }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): that is how Relacy finds it.
  void after() const {
    require(seen > 0);
    if (seen == 1) reach();
  }
};

TEST(Litmus, StoreBufferingNeedsBothFences) {
  ASSERT_EQ(explore<StoreBuffering>(), "SUCCESS");
  EXPECT_THAT(weaken_each<StoreBuffering>(),
              UnorderedElementsAre("thread 0, fence in thread as acq_rel: USER ASSERT FAILED",
                                   "thread 1, fence in thread as acq_rel: USER ASSERT FAILED"));
}

struct MessagePassing : Model<MessagePassing, 2> {
  Atomic<int> data;
  Atomic<int> flag;

  void thread(unsigned index) {
    if (index == 0) {
      data.store(1, relaxed);
      flag.store(1, release);
    } else if (flag.load(acquire) == 1) {
      require(data.load(relaxed) == 1);
      reach();
    }
  }
};

TEST(Litmus, MessagePassingNeedsReleaseAndAcquire) {
  ASSERT_EQ(explore<MessagePassing>(), "SUCCESS");
  EXPECT_THAT(weaken_each<MessagePassing>(),
              UnorderedElementsAre("thread 0, store in thread as relaxed: USER ASSERT FAILED",
                                   "thread 1, load in thread as relaxed: USER ASSERT FAILED"));
}

/// A lane's slots, which are numbered from 1, and the ring that returns them. Thread 0 publishes and thread 1 consumes.
template <std::uint32_t Depth>
struct Lane {
  static constexpr std::uint32_t capacity = std::bit_ceil(Depth);
  /// Positions wrap around 32 bits after the first message.
  static constexpr std::uint32_t start = 0xffff'ffff;

  /// Cells as the lap before `start` left them.
  struct Cells {
    std::array<Ring::Cell, capacity> cells;
    Cells() {
      for (std::uint32_t position = start - capacity; position != start; ++position) {
        cells[position % capacity].store(std::uint64_t{position + 1} << 32U, relaxed);
      }
    }
    Ring ring() { return {cells.data(), capacity}; }
  };

  Cells out;
  Cells back;
  std::array<Plain, Depth + 1> slots;
  std::array<bool, Depth + 1> held{};
  std::uint32_t held_count = 0;
  std::uint32_t sent = start;
  std::uint32_t reclaimed = start;
  std::uint32_t taken = start;
  std::uint32_t given_back = start;

  void let_go(std::uint32_t slot) {
    require(slot <= Depth && held[slot]);
    held[slot] = false;
    --held_count;
  }
  bool has_room() { return held_count < Depth || reclaim(); }
  bool reclaim() {
    const auto slot = back.ring().get(reclaimed);
    if (!slot) return false;
    ++reclaimed;
    let_go(*slot);
    return true;
  }
  std::uint32_t fill(std::uint64_t sequence) {
    std::uint32_t slot = 1;
    while (held[slot]) ++slot;
    held[slot] = true;
    ++held_count;
    slots[slot].write(sequence);
    return slot;
  }
  std::uint64_t consume(std::uint32_t slot) {
    require(slot >= 1 && slot <= Depth);
    const std::uint64_t sequence = slots[slot].read();
    back.ring().put(given_back++, slot);
    return sequence;
  }
};

struct RingPair : Model<RingPair, 2>, Lane<2> {
  static constexpr int attempts = 5;
  std::uint64_t published = 0;
  std::uint64_t received = 0;

  void thread(unsigned index) {
    for (int i = 0; i < attempts; ++i) index == 0 ? send() : receive();
  }
  void send() {
    if (has_room()) out.ring().put(sent++, fill(published++));
  }
  void receive() {
    const auto slot = out.ring().get(taken);
    if (!slot) return;
    ++taken;
    require(consume(*slot) == received++);
  }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): that is how Relacy finds it.
  void after() {
    if (received == attempts) reach();  // Both rings have begun their third lap.
    require(published - received <= capacity);
    require(out.ring().get(taken).has_value() == (received < published));
  }
};

TEST(Ring, SlotsGoOutAndComeBackInOrderWithoutARace) {
  ASSERT_EQ(explore<RingPair>(), "SUCCESS");
  EXPECT_THAT(weaken_each<RingPair>(), UnorderedElementsAre("thread 0, store in put as relaxed: DATA RACE",
                                                            "thread 1, load in get as relaxed: DATA RACE",
                                                            "thread 1, store in put as relaxed: DATA RACE",
                                                            "thread 0, load in get as relaxed: DATA RACE"));
}

template <bool LooksAgain>
struct Drops : Model<Drops<LooksAgain>, 2>, Lane<1> {
  static constexpr std::uint64_t messages = 4;
  Atomic<std::uint64_t> dropped_until;
  std::array<bool, messages> dropped{};  ///< The truth, which is outside the memory model.
  std::uint64_t expected = 0;

  void thread(unsigned index) {
    for (std::uint64_t i = 0; i < (index == 0 ? messages : 3); ++i) index == 0 ? send(i) : poll_queue();
  }
  void send(std::uint64_t sequence) {
    if (has_room()) return out.ring().put(sent++, fill(sequence));
    dropped[sequence] = true;
    dropped_until.store(sequence + 1, release);
  }
  void poll_queue() {
    if (pop()) return;
    const std::uint64_t settled = dropped_until.load(acquire);
    if (settled > expected && !(LooksAgain && pop())) take_loss(settled);
  }
  bool pop() {
    const auto slot = out.ring().get(taken);
    if (!slot) return false;
    ++taken;
    const std::uint64_t sequence = slots[*slot].read();
    if (sequence > expected) {
      take_loss(sequence);
      reach();
    }
    require(consume(*slot) == expected++);
    return true;
  }
  void take_loss(std::uint64_t until) {
    require(dropped_until.load(relaxed) >= until);  // Or the loss would be put down to the publisher's death.
    for (; expected < until; ++expected) require(dropped[expected]);
  }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): that is how Relacy finds it.
  void after() {
    for (int i = 0; i < 2; ++i) poll_queue();
    require(expected == messages);
  }
};

TEST(Ring, EveryMessageIsReceivedOrReportedDroppedAndNeverBoth) {
  ASSERT_EQ(explore<Drops<true>>(), "SUCCESS");
  EXPECT_THAT(weaken_each<Drops<true>>(),
              testing::IsSupersetOf({"thread 0, store in send as relaxed: USER ASSERT FAILED",
                                     "thread 1, load in poll_queue as relaxed: USER ASSERT FAILED"}));
  EXPECT_EQ(explore<Drops<false>>(), "USER ASSERT FAILED");
}

/// The consumer borrows one message at a time, so by the rule of `latest_depth` the lane has three slots.
struct Latest : Model<Latest, 2>, Lane<3> {
  static constexpr std::uint64_t messages = 5;
  Mailbox::Cell cell;
  Mailbox mailbox{&cell};
  std::uint32_t in_mailbox = 0;
  std::uint64_t newest = 0;

  void thread(unsigned index) {
    for (std::uint64_t i = 1; i <= (index == 0 ? messages : 3); ++i) index == 0 ? send(i) : receive();
  }
  void send(std::uint64_t sequence) {
    if (held_count > 1) reclaim();
    if (held_count == 2) reach();
    require(held_count < 3);  // Or the newest message would be the one that is lost.
    const std::uint32_t slot = fill(sequence);
    if (mailbox.put(slot)) let_go(in_mailbox);
    in_mailbox = slot;
  }
  void receive() {
    if (mailbox.empty()) return;
    const std::uint64_t sequence = consume(mailbox.take());
    require(sequence > std::exchange(newest, sequence));
  }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): that is how Relacy finds it.
  void after() { require((mailbox.empty() ? newest : slots[cell.load(relaxed)].read()) == messages); }
};

TEST(Mailbox, TheNewestAlwaysFindsRoomAndArrivesWithoutARace) {
  ASSERT_EQ(explore<Latest>(), "SUCCESS");
  EXPECT_THAT(weaken_each<Latest>(), UnorderedElementsAre("thread 0, exchange in put as acquire: DATA RACE",
                                                          "thread 0, exchange in put as release: USER ASSERT FAILED",
                                                          "thread 1, exchange in take as acquire: USER ASSERT FAILED",
                                                          "thread 1, exchange in take as release: DATA RACE",
                                                          "thread 1, store in put as relaxed: DATA RACE",
                                                          "thread 0, load in get as relaxed: DATA RACE"));
}

/// Thread 0 sleeps until it has seen all the work of the other threads. The work is relaxed, to lend the bell no order.
template <int Ringers, int Rings, unsigned Preemptions = 0>
struct Bell : Model<Bell<Ringers, Rings, Preemptions>, 1 + Ringers, Preemptions> {
  Doorbell bell;
  std::array<Atomic<int>, Ringers> work;
  std::array<int, Ringers> seen{};

  void thread(unsigned index) {
    if (index == 0) return sleep();
    for (int i = 1; i <= Rings; ++i) {
      work[index - 1].store(i, relaxed);
      if (bell.word().has_sleeper()) reach();
      bell.ring();
    }
  }
  void sleep() {
    while (std::ranges::min(seen) < Rings) {
      const std::uint32_t token = bell.arm();
      const auto before = seen;
      for (int i = 0; i < Ringers; ++i) {
        if (seen[i] < Rings) seen[i] = work[i].load(relaxed);
      }
      seen != before ? bell.disarm() : bell.sleep(token, os::Time::max());
    }
  }
};

TEST(Doorbell, OneRingerLosesNoWakeUp) {
  using Twice = Bell<1, 2>;
  ASSERT_EQ(explore<Twice>(), "SUCCESS");
  EXPECT_THAT(weaken_each<Twice>(), UnorderedElementsAre("thread 0, fence in arm as acq_rel: DEADLOCK",
                                                         "thread 1, fence in ring as acq_rel: DEADLOCK"));
}

TEST(Doorbell, TwoRingersLoseNoWakeUp) {
  using Two = Bell<2, 1, 5>;
  ASSERT_EQ(explore<Two>(), "SUCCESS");
  EXPECT_THAT(weaken_each<Two>(), UnorderedElementsAre("thread 0, fence in arm as acq_rel: DEADLOCK",
                                                       "thread 1, fence in ring as acq_rel: DEADLOCK",
                                                       "thread 2, fence in ring as acq_rel: DEADLOCK"));
}

struct Kick : Model<Kick, 2> {
  Doorbell bell;
  Atomic<int> stopping;

  void thread(unsigned index) { index == 0 ? park() : stop(); }
  void park() {
    for (;;) {
      const std::uint32_t word = bell.word().load(acquire);
      if (stopping.load(relaxed) == 1) return;
      bell.sleep(word, os::Time::max());
    }
  }
  void stop() {
    stopping.store(1, relaxed);
    if (bell.word().has_sleeper()) reach();
    bell.kick();
  }
};

TEST(Doorbell, KickStopsAParkedThread) {
  ASSERT_EQ(explore<Kick>(), "SUCCESS");
  EXPECT_THAT(weaken_each<Kick>(), UnorderedElementsAre("thread 0, load in park as relaxed: DEADLOCK",
                                                        "thread 1, fetch_add in kick as relaxed: DEADLOCK"));
}

}  // namespace
}  // namespace reel::model
