// What `reel record` tells a service manager, here a socket of the test's own.

#include <array>
#include <csignal>
#include <cstdlib>

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "tools/operate/operating.hpp"

namespace reel::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Manager {
 public:
  explicit Manager(const std::string& address = fmt::format("@reel-test-{}", ::getpid())) {
    address.copy(address_.sun_path, sizeof(address_.sun_path));
    if (address.starts_with('@')) address_.sun_path[0] = '\0';
    size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + address.size());
    if (::bind(socket_.get(), name(), size_) != 0) throw os::system_error("cannot bind " + address);
    ::setenv("NOTIFY_SOCKET", address.c_str(), 1);
  }
  ~Manager() { ::unsetenv("NOTIFY_SOCKET"); }

  /// All that has come so far.
  const std::string& heard() {
    std::array<char, 4096> message{};
    for (ssize_t got = 0; (got = ::recv(socket_.get(), message.data(), message.size(), 0)) > 0;)
      heard_.append(message.data(), got);
    return heard_;
  }
  [[nodiscard]] bool hears(const std::string& part) {
    return eventually([&] { return heard().find(part) != std::string::npos; });
  }
  /// Until it takes nothing even from a new sender.
  void fill() {
    for (bool taken = true; taken;) taken = ::sendto(datagram_socket().get(), "\n", 1, 0, name(), size_) == 1;
  }

 private:
  static os::Fd datagram_socket() { return os::Fd(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }
  [[nodiscard]] const sockaddr* name() const { return reinterpret_cast<const sockaddr*>(&address_); }

  os::Fd socket_ = datagram_socket();
  sockaddr_un address_{.sun_family = AF_UNIX};
  socklen_t size_ = 0;
  std::string heard_;
};

TEST(Notify, AMessagePublishedOnceItIsReadyIsRecorded) {
  Manager manager(scratch() / "notify");
  Process recorder(reel_command(record_arguments()));
  ASSERT_TRUE(manager.hears("READY=1\n"));
  Counting source;
  source.send(3);
  EXPECT_TRUE(manager.hears("| 3 messages |"));
  EXPECT_THAT(manager.heard(), testing::AllOf(HasSubstr("STATUS=recording "), Not(HasSubstr("STOPPING"))));
  recorder.signal(SIGTERM);
  EXPECT_EQ(recorder.wait(), 0);
  EXPECT_THAT(manager.heard(), testing::AllOf(HasSubstr("STOPPING=1\n"), testing::EndsWith("STATUS=closed\n")));
  EXPECT_EQ(stored_counters(output_file(), "a"), first_counters(3));
}

TEST(Notify, AsksForTheDrainTimeoutAlsoWhenItStopsByItself) {
  Manager manager;
  const auto run = run_reel(record_arguments({"--drain-timeout", "5min", "--duration", "1ms"}));
  EXPECT_EQ(run.status, 1) << run.err;
  EXPECT_THAT(manager.heard(), HasSubstr("STOPPING=1\nEXTEND_TIMEOUT_USEC=310000000\n"));
  EXPECT_THAT(manager.heard(), HasSubstr("STATUS=nothing was heard"));
}

TEST(Notify, ARecorderThatCannotStartIsNeverReady) {
  Manager manager;
  write_file(output_file(), bytes("earlier"));
  EXPECT_NE(run_reel(record_arguments({"--on-existing", "error"})).status, 0);
  EXPECT_EQ(manager.heard(), "");
}

TEST(Notify, AManagerWithoutRoomHoldsUpNothingAndIsToldLater) {
  Manager manager;
  manager.fill();
  RecordProcess recorder;
  Counting source;
  source.send(3);
  ASSERT_TRUE(rows_reach(3));
  EXPECT_TRUE(manager.hears("READY=1\n"));
  manager.fill();
  EXPECT_EQ(recorder.interrupt(), 0);
}

TEST(Notify, ABadAddressCostsOneWarning) {
  for (const std::string& address :
       {(scratch() / "absent").string(), std::string("word"), '@' + std::string(200, 'x')}) {
    ::setenv("NOTIFY_SOCKET", address.c_str(), 1);
    RecordProcess recorder;
    ::unsetenv("NOTIFY_SOCKET");
    Counting().send(1);
    EXPECT_EQ(recorder.interrupt(), 0);
    const std::string log = recorder.err();
    EXPECT_THAT(log, HasSubstr("NOTIFY_SOCKET"));
    EXPECT_EQ(log.find("NOTIFY_SOCKET"), log.rfind("NOTIFY_SOCKET"));
  }
}

}  // namespace
}  // namespace reel::test
