// LCM through real sockets, each test in a network of its own.

#include <thread>

#include <poll.h>
#include <sys/socket.h>

#include "support/netns.hpp"
#include "support/process.hpp"
#include "transport/lcm/entry.hpp"
#include "transport/lcm/helpers.hpp"
#include "transport/lcm/sender.hpp"

#ifdef REEL_HAS_LIBLCM
#include <lcm/lcm.h>
#endif

namespace reel::transport::lcm {
namespace {

using namespace std::chrono_literals;
using test::counted;
using test::FailsWith;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Within the cap of a stock kernel, as is all that a test sends before it reads.
constexpr std::size_t small_buffer = 200'000;

class LcmSource : public testing::Test {
 protected:
  void SetUp() override { REEL_NEEDS_PRIVATE_NETWORK(); }

  void listen(const LcmOptions& options = {.receive_buffer_bytes = small_buffer}, const std::string& pattern = "*") {
    source = make_lcm_source(options, shm::Interest::of({pattern}, {}));
  }
  bool readable(std::chrono::milliseconds timeout) const {
    pollfd request{.fd = source->fd(), .events = POLLIN};
    return ::poll(&request, 1, static_cast<int>(timeout.count())) == 1;
  }
  /// Reads as the recorder does, so a missed wake-up fails.
  void read_until(const std::function<bool()>& done) {
    while (!done()) {
      if (!heard.add(source->poll()) && source->prepare_wait()) {
        ASSERT_TRUE(readable(test::patience));
      }
    }
  }
  void read(std::size_t messages) {
    read_until([&] { return heard.payloads.size() >= messages; });
  }
  void close() {
    source->close();
    while (heard.add(source->poll())) continue;
  }

  std::unique_ptr<Source> source;
  Heard heard;
};

TEST(LcmUrl, ReadsWhatLiblcmDoes) {
  ::unsetenv("LCM_DEFAULT_URL");
  EXPECT_EQ(Url::parse("").address(), "239.255.76.67:7667");
  EXPECT_EQ(Url::parse("udpm://?ttl=1").address(), "239.255.76.67:7667");
  ::setenv("LCM_DEFAULT_URL", "udpm://224.1.2.3:99?ttl=2&novel=1&recv_buf_size=4096", 1);
  const Url url = Url::parse("");
  EXPECT_EQ(url.address(), "224.1.2.3:99");
  EXPECT_EQ(url.ttl, 2);
  EXPECT_EQ(url.receive_buffer_bytes, 4096);
  EXPECT_EQ(Url::parse("UDPM://239.0.0.1").address(), "239.0.0.1:7667");
  EXPECT_THAT([] { return Url::parse("udpm://?recv_buff_size=1"); },
              test::FailsWith(Errc::invalid_argument, "recv_buf_size"));
  for (const char* bad : {"memq://", "udpm://127.0.0.1:7667", "udpm://robot", "udpm://239.0.0.1:65536",
                          "udpm://239.0.0.1:0", "udpm://?ttl=-1", "udpm://?recv_buf_size=1M"}) {
    ::setenv("LCM_DEFAULT_URL", bad, 1);
    EXPECT_THAT([] { return Url::parse(""); }, FailsWith(Errc::invalid_argument, "LCM_DEFAULT_URL")) << bad;
  }
  ::unsetenv("LCM_DEFAULT_URL");
}

TEST_F(LcmSource, HearsOnlyItsGroupAndTheChannelsAskedFor) {
  ::setenv("LCM_DEFAULT_URL", "udpm://239.1.2.3:7667", 1);
  listen({.receive_buffer_bytes = small_buffer}, "/a*");
  Sender("udpm://239.1.2.4:7667").send("/a", counted(0));
  Sender sender;
  for (int i = 0; i < 100; ++i) sender.send("/b", counted(1));
  sender.send("/a#demo.Big", counted(2, 100'000));
  EXPECT_THAT([&] { sender.send(std::string(64, 'a'), {}); }, FailsWith(Errc::invalid_argument, "63 bytes"));
  sender.send("/a2", {});
  read(2);
  close();
  EXPECT_THAT(heard.channels, ElementsAre("/a demo.Big", "/a2"));
  EXPECT_THAT(heard.payloads, ElementsAre(counted(2, 100'000), Bytes()));
  EXPECT_THAT(heard.lost, IsEmpty());
  EXPECT_THAT(heard.notices, IsEmpty());
}

TEST_F(LcmSource, TellsApartSendersOnThePortOfTheBus) {
  listen();
  const Socket port(Url::parse(""));
  port.bind();
  for (const std::uint32_t sequence : {0, 5000, 1, 5001}) {
    const Bytes datagram = datagrams(sequence, sequence < 5000 ? "/a" : "/b", counted(sequence)).at(0);
    const auto* group = reinterpret_cast<const sockaddr*>(&port.group());
    ASSERT_GT(::sendto(port.fd(), datagram.data(), datagram.size(), 0, group, sizeof port.group()), 0);
  }
  read(4);
  close();
  EXPECT_THAT(heard.lost, IsEmpty());
}

TEST_F(LcmSource, TimesAreThoseOfArrivalNotOfReading) {
  listen();
  Sender sender;
  // The kernel takes a moment to begin stamping.
  EXPECT_TRUE(test::eventually([&] {
    const os::Time before = os::Clock::now();
    sender.send("/a", {});
    const os::Time after = os::Clock::now();
    read(heard.times.size() + 1);
    EXPECT_GE(heard.times.back(), before - 1ms);
    return heard.times.back() <= after;
  }));
}

TEST_F(LcmSource, PendingLossesWakeTheReaderWhichThenSleeps) {
  listen();
  const Sender sender;
  const Bytes payload = counted(0, 300);
  sender.send(frame(0, "/a", payload).at(0));
  sender.send(frame(3, "/a", payload, 100).at(0));
  read_until([&] { return heard.lost.size() == 2; });
  EXPECT_EQ(heard.lost, (Losses{{"sequence_gap", 2}, {"incomplete /a", 1}}));
  EXPECT_FALSE(heard.add(source->poll()));
  EXPECT_TRUE(source->prepare_wait());
  EXPECT_FALSE(readable(2 * os::tick));
}

TEST_F(LcmSource, AnOverflowShowsWithNothingAfterItAndAddsUp) {
  for (const std::size_t size : {100, 100'000}) {
    for (const bool resumes : {false, true}) {
      SCOPED_TRACE(testing::Message() << size << " bytes, resumes: " << resumes);
      heard = {};
      listen({.url = "udpm://?recv_buf_size=100000"});
      Sender sender;
      std::uint64_t sent = 0;
      while (sent < (size == 100 ? 1000 : 20)) sender.send("/a", counted(sent++, size));
      if (resumes) {
        read_until([&] { return !heard.lost.empty(); });
        sender.send("/a", counted(sent++, size));
      }
      close();
      EXPECT_GT(heard.lost["socket_overflow"], 0);
      EXPECT_EQ(heard.payloads.size() + heard.lost["socket_overflow"] + heard.lost["socket_overflow /a"], sent);
      EXPECT_EQ(heard.lost.size(), 2);
    }
  }
}

TEST_F(LcmSource, ClosingTakesWhatTheSocketHoldsAndEndsUnderAFlood) {
  listen();
  Sender sender;
  for (std::uint64_t i = 0; i < 100; ++i) sender.send("/a", counted(i));
  source->close();
  sender.send("/a", counted(100));
  const std::jthread flood([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) sender.send("/a", counted(101));
  });
  close();
  EXPECT_EQ(heard.payloads.size(), 100);
  EXPECT_THAT(heard.lost, IsEmpty());
}

TEST_F(LcmSource, AMissingRouteComesWithACommandThatWorks) {
  ASSERT_TRUE(test::enter_private_network(test::MulticastRoute::none));
  const std::string command = "sudo ip link set lo up multicast on && sudo ip route add 224.0.0.0/4 dev lo";
  EXPECT_THAT([&] { listen(); }, FailsWith(Errc::system, command));
  if (::geteuid() != 0 || test::Process({"sh", "-c", "command -v ip"}).wait() != 0) {
    GTEST_SKIP() << "running the command needs root and ip";
  }
  ASSERT_EQ(test::Process({"sh", "-c", "sudo() { \"$@\"; }; " + command}).wait(), 0);
  listen();
  Sender().send("/a", {});
  read(1);
}

TEST_F(LcmSource, ACappedBufferComesWithItsCommand) {
  test::Process unprivileged([&] {
    if (::geteuid() == 0 && ::setuid(65534) != 0) return 77;
    listen({.receive_buffer_bytes = 1'000'000'000});
    std::fputs(std::get<Notice>(source->poll()).text.c_str(), stderr);
    return 0;
  });
  if (unprivileged.wait() == 77) GTEST_SKIP() << "cannot give up root";
  EXPECT_THAT(unprivileged.err(), HasSubstr("sudo sysctl -w net.core.rmem_max=1000000000"));
}

TEST_F(LcmSource, ReadsAndWritesTheDatagramsOfRealDimos) {
  REEL_NEEDS_DIMOS_FILES();
  const auto file = [](const std::string& name) {
    return test::read_file(test::dimos_file("lcm/" + name + ".udp.bin"));
  };
  const std::vector<Bytes> parts{file("fragmented.0"), file("fragmented.1"), file("fragmented.2")};
  listen();
  const Sender sender;
  for (const Bytes& datagram : {file("short.0"), parts[2], parts[0], parts[1]}) sender.send({.data = datagram});
  close();
  ASSERT_THAT(heard.channels, ElementsAre("/imu sensor_msgs.Imu", "/color_image sensor_msgs.Image"));
  EXPECT_THAT(datagrams(1, "/imu#sensor_msgs.Imu", heard.payloads[0]), ElementsAre(file("short.0")));
  EXPECT_TRUE(datagrams(1, "/color_image#sensor_msgs.Image", heard.payloads[1]) == parts);
  EXPECT_THAT(heard.lost, IsEmpty());
}

#ifdef REEL_HAS_LIBLCM

using Liblcm = std::unique_ptr<lcm_t, void (*)(lcm_t*)>;
Liblcm open_liblcm() { return {lcm_create("udpm://239.255.76.67:7667?recv_buf_size=200000"), lcm_destroy}; }

/// On "/a", either side of where a message takes a second and a third datagram.
constexpr std::array<std::size_t, 6> edge_sizes{8, 65'496, 65'497, 130'971, 130'972, 150'000};

TEST_F(LcmSource, HearsLiblcmAcrossItsRestarts) {
  listen();
  std::vector<Bytes> sent;
  for (int run = 0; run < 2; ++run) {
    const Liblcm peer = open_liblcm();
    ASSERT_GE(lcm_get_fileno(peer.get()), 0);  // Makes it send its self test.
    for (const std::size_t size : edge_sizes) {
      const Bytes& payload = sent.emplace_back(counted(sent.size(), size));
      ASSERT_EQ(lcm_publish(peer.get(), "/a", payload.data(), static_cast<unsigned>(size)), 0);
      read(sent.size());
    }
  }
  close();
  EXPECT_TRUE(heard.payloads == sent);
  EXPECT_THAT(heard.lost, IsEmpty());
}

TEST_F(LcmSource, LiblcmHearsOurSender) {
  const Liblcm peer = open_liblcm();
  Bytes received;
  const auto keep = [](const lcm_recv_buf_t* message, const char* /*channel*/, void* into) {
    const auto* data = static_cast<const std::byte*>(message->data);
    static_cast<Bytes*>(into)->assign(data, data + message->data_size);
  };
  ASSERT_NE(lcm_subscribe(peer.get(), "/a", keep, &received), nullptr);
  Sender sender;
  for (const std::size_t size : edge_sizes) {
    sender.send("/a", counted(size, size));
    ASSERT_GT(lcm_handle_timeout(peer.get(), static_cast<int>(test::patience / 1ms)), 0);
    EXPECT_TRUE(received == counted(size, size)) << size;
  }
}

#else

TEST(Liblcm, IsAPeer) { GTEST_SKIP() << "needs liblcm-dev at build time"; }

#endif

}  // namespace
}  // namespace reel::transport::lcm
