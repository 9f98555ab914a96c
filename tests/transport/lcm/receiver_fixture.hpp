#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "transport/lcm/helpers.hpp"
#include "transport/lcm/receiver.hpp"

namespace reel::transport::lcm {

using namespace std::chrono_literals;

/// Wants every channel but "/other".
class LcmReceiver : public testing::Test {
 protected:
  void start(Limits limits) { receiver = Receiver(wanted, now, limits); }

  void deliver(ByteView datagram) {
    now += 1us;
    if (const auto sample = receiver.receive({sender, datagram, now, drops, shared})) heard.add(*sample);
    collect();
  }
  /// Short messages, each different from all before it.
  void send(std::initializer_list<std::uint32_t> sequences, std::string_view channel = "/a") {
    for (const std::uint32_t sequence : sequences) deliver(datagrams(sequence, channel, test::counted(sent++)).at(0));
  }
  /// These of a message's four fragments.
  void send_parts(std::uint32_t sequence, std::initializer_list<int> indices, std::string_view channel = "/a") {
    const std::vector<Bytes> parts = datagrams(sequence, channel, test::counted(sequence, 300), 100);
    ASSERT_THAT(parts, testing::SizeIs(4));
    for (const int index : indices) deliver(parts[index]);
  }

  const Losses& wait(os::Duration time = patience) {
    receiver.advance(now += time, drops);
    return collect();
  }
  const Losses& finish() {
    receiver.finish(now, drops);
    EXPECT_FALSE(receiver.waiting());
    EXPECT_EQ(receiver.held_bytes(), 0);
    return collect();
  }
  const Losses& collect() {
    while (heard.add(receiver.take())) continue;
    return heard.lost;
  }

  int verdicts = 0;
  Receiver::Wanted wanted = [this](shm::TopicName name) { return ++verdicts > 0 && name.topic != "/other"; };
  os::Time now{1h};
  Receiver receiver{wanted, now};
  std::uint64_t sender = 1;
  std::uint64_t drops = 0;
  bool shared = false;
  std::uint64_t sent = 0;
  Heard heard;
};

}  // namespace reel::transport::lcm
