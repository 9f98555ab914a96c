// What a message does not cost. This is a program of its own because it replaces operator new.

#include <random>

#include "msg/samples.hpp"
#include "record/admit/arena.hpp"
#include "record/running.hpp"
#include "reel/publisher.hpp"
#include "support/allocations.hpp"

namespace reel::test {
namespace {

using record::Arena;
using record::Held;

TEST(Cost, SmallMessagesReachTheFileWithoutAnAllocationEach) {
  constexpr std::uint64_t count = 8000;
  // Few commits, however slow the machine is: each of those does allocate.
  Running session({.output = output(), .commit_interval = patience});
  Publisher publisher("/camera/info", {.type = "sensor_msgs.Imu", .message_bytes_max = 512});
  ASSERT_TRUE(publisher.wait_for_subscribers(1, patience));
  msg::WireWriter imu;
  imu.u64(builtin("sensor_msgs.Imu").fingerprint).header(1, 100, 5, "a_frame_whose_name_is_long").raw(Bytes(296));
  const Bytes message = imu.take();
  const auto record = [&](std::uint64_t messages) {
    const std::uint64_t wanted = session.handover().board.status().accepted + messages;
    for (std::uint64_t i = 0; i < messages; ++i) publisher.publish(message);
    ASSERT_TRUE(eventually([&] { return session.handover().queue.progress().accepted == wanted; }));
    std::ignore = session.handover().queue.want_durable();
    ASSERT_TRUE(eventually([&] { return session.handover().queue.progress().durable == wanted; }));
  };
  record(1);
  const std::uint64_t before = allocations_of_all_threads();
  record(count);
  EXPECT_LT(allocations_of_all_threads() - before, count / 4);
  EXPECT_EQ(stream_in(finish(session), "camera_info").count, count + 1);
}

TEST(Cost, Lz4PausesForNoiseAndComesBackWhenItPaysAgain) {
  constexpr std::size_t size = 3000;  // Small enough to be encoded as it is appended, and so in order.
  Bytes noise(size);
  std::ranges::generate(noise, [random = std::mt19937(1)]() mutable { return static_cast<std::byte>(random()); });
  std::vector<Bytes> messages(20, noise);
  messages.resize(40, Bytes(size));
  for (int i = 0; i < 3; ++i) messages.insert(messages.end(), {noise, Bytes(size)});
  Running session({.output = output(), .streams = {{"depth", {.codec = make_codec("lz4+lcm")}}}});
  for (const Bytes& message : messages) append(session, "/depth", message);
  finish(session);

  std::string compressed;
  Recording(output()).read([&](const Row& row) {
    EXPECT_EQ(make_codec(row.codec)->decode(row.payload), messages.at(compressed.size()));
    compressed += row.payload.size() < size ? 'y' : 'n';
    return true;
  });
  EXPECT_EQ(compressed, std::string(32, 'n') + std::string(8, 'y') + "nynyny");
}

TEST(Arena, WhatItGivesOutIsApartAndOutlivesIt) {
  std::vector<Held> all;
  {
    Arena arena(1 << 20);
    std::mt19937 random(1);
    for (std::uint64_t i = 0; i < 500; ++i) {
      const Bytes bytes = counted(i, 8 + random() % (i % 10 == 0 ? 100'000 : 3000));
      const Held& held = all.emplace_back(arena.take(bytes.size()));
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(held.bytes.data()) % alignof(std::max_align_t), 0);
      std::ranges::copy(bytes, held.bytes.begin());
      if (i % 3 == 0) all[random() % all.size()] = {};
    }
  }
  for (std::uint64_t i = 0; i < all.size(); ++i) {
    if (all[i].owner) {
      EXPECT_EQ(text(all[i].bytes), text(counted(i, all[i].bytes.size())));
    }
  }
}

TEST(Arena, FreesWhatHasLainUnused) {
  Arena arena(1 << 20, 1ms);
  const auto allocations_for = [&](std::size_t size) {
    const std::uint64_t before = allocations();
    std::ignore = arena.take_apart(size);
    return allocations() - before;
  };
  const std::uint64_t for_a_new_block = allocations_for(100'000);
  EXPECT_LT(allocations_for(100'000), for_a_new_block);
  const os::Time since = os::coarse_now();
  ASSERT_TRUE(eventually([&] { return os::coarse_now() > since + 1ms; }));
  allocations_for(50'000);
  EXPECT_EQ(allocations_for(100'000), for_a_new_block);
}

TEST(Arena, UsesABlockAgainForAboutTheSameSizeAndKeepsNoMoreThanItMay) {
  Arena arena(1 << 20);
  const auto allocations_for = [&](std::size_t size) {
    const std::uint64_t before = allocations();
    const Held held = arena.take(size);
    return allocations() - before;
  };
  const std::uint64_t anew = allocations_for(600'000);
  EXPECT_LT(allocations_for(600'100), anew);
  EXPECT_EQ(allocations_for(700'000), anew);  // Which leaves no room for the first.
  EXPECT_EQ(allocations_for(600'000), anew);
}

TEST(Arena, KeepsAWholeBatchForTheNext) {
  Arena arena(1 << 20, patience, 12 << 20);
  const auto allocations_for_batch = [&] {
    std::array<Held, 20> batch;
    const std::uint64_t before = allocations();
    for (Held& held : batch) held = arena.take(600'000);
    return allocations() - before;
  };
  std::ignore = allocations_for_batch();
  EXPECT_EQ(allocations_for_batch(), 20) << "a count of owners for each, and no block";
  std::ignore = arena.take(700'000);
  EXPECT_GT(allocations_for_batch(), 20) << "they have made way for another size";
}

}  // namespace
}  // namespace reel::test
