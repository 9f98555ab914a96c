// LCM's datagrams, through reassembly and accounting. An input is a series of: a byte that picks the sender, the delay
// and the drops, a byte of length, and a datagram.

#include <algorithm>

#include "fuzz.hpp"
#include "msg/lcm/wire.hpp"
#include "transport/lcm/receiver.hpp"

namespace lcm = reel::transport::lcm;

std::vector<reel::Bytes> reel::fuzz::seeds() {
  msg::WireWriter out;
  const auto send = [&](std::uint8_t control, std::uint32_t sequence, std::string_view channel, std::string_view data) {
    const Bytes payload = bytes(data);
    std::vector<lcm::Frame> frames = lcm::frame(sequence, channel, payload, 32);
    if (sequence % 2 == 0) std::ranges::reverse(frames);
    for (const lcm::Frame& frame : frames) {
      out.u8(control).u8(static_cast<std::uint8_t>(frame.head.size() + frame.data.size()));
      out.raw(frame.head).raw(frame.data);
    }
  };
  send(0x00, 0, "LCM_SELF_TEST", "");
  send(0x00, 1, "/a#b.C", "a message in four fragments, in order");
  send(0x01, 0xffffffff, "unwanted", "short");
  send(0x40, 4, "/a", "a message in fragments, backwards");
  send(0x18, 0, "/a", "restart");
  send(0x06, 0, "/a", "fragments from a port that is shared");
  send(0x06, 0, "/b", "fragments from a port that is common");
  return {out.take()};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel;
  constexpr lcm::Limits limits{.senders = 3, .partial_messages = 4, .partial_bytes = 1500, .channels = 2};
  const auto wanted = [](shm::TopicName name) { return !name.topic.starts_with('u'); };
  os::Time now;
  std::uint64_t drops = 0;
  std::size_t delivered = 0;
  lcm::Receiver receiver(wanted, now, limits);
  const auto check_events = [&] {
    for (transport::Event event; (event = receiver.take()).index() != 0;) {
      const auto* gap = std::get_if<transport::Gap>(&event);
      if (gap == nullptr) continue;
      fuzz::require(gap->time && *gap->time <= now, "a loss is dated");
      fuzz::require(wanted({gap->topic}), "an unwanted message is no loss");
      fuzz::require(gap->cause == "socket_overflow" ? drops > 0 : gap->count > 0, "a loss has its evidence");
      fuzz::require(gap->count < std::uint64_t{size} << 32U, "no count has wrapped");
    }
  };
  for (ByteView input = fuzz::view(data, size); input.size() >= 2;) {
    const auto control = std::to_integer<unsigned>(input[0]);
    const ByteView next = input.subspan(2, std::min(std::to_integer<std::size_t>(input[1]), input.size() - 2));
    input = input.subspan(2 + next.size());
    const Bytes datagram(next.begin(), next.end());  // Of the exact size, for the sanitizer.
    now += std::chrono::milliseconds(400) * (control >> 3U & 3U);
    drops += control >> 6U;
    if ((control & 0x20U) != 0) receiver.advance(now, drops);
    if (const auto sample = receiver.receive({control & 7U, datagram, now, drops, (control & 7U) >= 6})) {
      fuzz::require(!sample->topic.empty() && wanted({sample->topic}), "only wanted messages come out");
      delivered += Bytes(sample->payload.begin(), sample->payload.end()).size();
      fuzz::require(delivered <= size - input.size(), "no more comes out than went in");
    }
    fuzz::require(receiver.held_bytes() <= limits.partial_bytes, "memory is bounded");
    check_events();
  }
  receiver.finish(now, drops);
  check_events();
  fuzz::require(!receiver.waiting() && receiver.held_bytes() == 0, "nothing is pending at the end");
  return 0;
}
