// The commands that look at a running system: topics, echo, serve and call.

#include <csignal>
#include <sstream>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "os/clock.hpp"
#include "os/file/fd.hpp"
#include "reel/publisher.hpp"
#include "reel/subscriber.hpp"
#include "shm/files/folder.hpp"
#include "support/wait_paths.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// A command that has logged `ready`.
class Ready : public Process {
 public:
  explicit Ready(
      const Arguments& arguments, const std::function<void()>& prepare = [] {})
      : Process(reel_after(prepare, arguments)) {
    EXPECT_TRUE(prints("ready")) << err();
  }
};

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
    reader = os::Fd(ends[0]);
    writer = os::Fd(ends[1]);
  }
  [[nodiscard]] std::function<void()> as_stdout() const {
    return [this] { ::dup2(writer.get(), STDOUT_FILENO); };
  }
  os::Fd reader;
  os::Fd writer;
};

std::vector<std::string> lines(const std::string& all) {
  std::vector<std::string> found;
  std::istringstream stream(all);
  for (std::string line; std::getline(stream, line);) found.push_back(line);
  return found;
}

void expect_failure(const Arguments& arguments, const std::string& named) {
  const Finished finished = run_reel(arguments);
  EXPECT_EQ(finished.status, 1) << named;
  EXPECT_THAT(finished.err, HasSubstr(named));
  EXPECT_THAT(finished.out, IsEmpty());
}

TEST(Topics, CountsTheLivingAlsoOnAnIdleTopicAndLeavesNoMark) {
  EXPECT_EQ(expect_success({"topics", "--json"}), "{\"topics\":[]}\n");
  EXPECT_THAT(expect_success({"topics"}), HasSubstr("Nothing is published"));
  EXPECT_FALSE(std::filesystem::exists(shm_directory()));

  Ready killed({"echo", "*"});
  Publisher first("/imu#sensor_msgs.Imu");
  const Publisher second("/imu#sensor_msgs.Imu");
  const Publisher idle("/idle\x1b");
  const Subscriber small({"/imu"}, {.delivery = Delivery::queued, .queue_messages = 2});
  const Subscriber everything({"*"});
  const Subscriber choosy({"*"}, {.type = "other.Type"});
  for (int i = 0; i < 5; ++i) first.publish({});
  Publisher("/gone").publish({});
  killed.signal(SIGKILL);
  killed.wait();

  const Bytes domain = read_file(shm_directory() / "domain");
  EXPECT_EQ(expect_success({"topics", "--window", "1ms", "--json"}),
            R"({"topics":[{"topic":"/idle\\x1b","type":"","rate_hz":0.0,"publishers":1,"subscribers":1,"drops":0},)"
            R"({"topic":"/imu","type":"sensor_msgs.Imu","rate_hz":0.0,"publishers":2,"subscribers":2,"drops":3}]})"
            "\n");
  EXPECT_THAT(expect_success({"topics", "--window", "1ms"}), ContainsRegex("/imu +sensor_msgs.Imu +0.0 Hz +2 +2 +3\n"));
  EXPECT_TRUE(read_file(shm_directory() / "domain") == domain);
}

TEST(Topics, MeasuresTheRateOfAllPublishersTogether) {
  const Process one(reel_command({"pub", "/a", "--rate", "200"}));
  const Process other(reel_command({"pub", "/a", "--rate", "300"}));
  // A busy machine spoils some windows.
  EXPECT_TRUE(eventually([] {
    const std::string json = expect_success({"topics", "--window", "200ms", "--json"});
    return json.find("/a") != std::string::npos && std::abs(number(json, "topics[0].rate_hz") - 500) < 50;
  }));
}

TEST(Topics, NamesADamagedPublisherAndListsTheRest) {
  const Publisher damaged("/damaged");
  const std::string file = shm::Folder::from_environment().list("pub-").at(0);
  const Publisher sound("/sound");
  os::write_at(os::Fd::open(shm_directory() / file, O_WRONLY).get(), bytes("junk"), 0);
  const Finished finished = run_reel({"topics", "--window", "1ms"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr(file + " is damaged"));
  EXPECT_THAT(finished.out, HasSubstr("/sound"));
}

TEST(Echo, PrintsTextOrHexAndNothingThatATerminalWouldObey) {
  Ready echo({"echo", "cam/*", "--count", "6"});
  Publisher("/other").publish(bytes("no"));
  Publisher camera("/cam/\x07");
  const std::string novel(9000, 'n');
  for (const std::string& payload : {std::string("gr\xc3\xbc\xc3\x9f dich\n"), std::string("\x1b[2J"),
                                     std::string(33, '\xff'), std::string(), novel}) {
    camera.publish(bytes(payload));
  }
  Publisher("cam/bare").publish(bytes("last"));
  camera.publish(bytes("one too many"));
  EXPECT_EQ(echo.wait(), 0) << echo.err();
  EXPECT_THAT(lines(echo.out()),
              ElementsAre(AllOf(ContainsRegex("^[0-9]{2}:[0-9]{2}:[0-9]{2}\\.[0-9]{6}  "),
                                EndsWith("/cam/\\x07  #0  12 B  text: gr\xc3\xbc\xc3\x9f dich\\x0a")),
                          EndsWith("#1  4 B  hex: 1b5b324a"), EndsWith("33 B  hex: " + std::string(64, 'f') + "..."),
                          EndsWith("#3  0 B  text: "), EndsWith("text: " + novel),
                          EndsWith("  cam/bare  #0  4 B  text: last")));
}

TEST(Echo, PrintsALineOfJsonForEachMessage) {
  Ready echo({"echo", "/imu", "--json", "--count", "2"});
  Publisher imu("imu#sensor_msgs.Imu");
  const double before = os::wall_now();
  imu.publish(bytes("say \"hi\""));
  imu.publish(counted(1));
  EXPECT_EQ(echo.wait(), 0) << echo.err();
  const std::vector<std::string> printed = lines(echo.out());
  ASSERT_EQ(printed.size(), 2);
  EXPECT_EQ(field(printed[0], "text"), "say \"hi\"");
  EXPECT_EQ(field(printed[0], "type"), "sensor_msgs.Imu");
  EXPECT_NEAR(number(printed[0], "ts"), before, os::to_seconds(patience));
  EXPECT_EQ(field(printed[1], "hex"), "0100000000000000");
  EXPECT_EQ(field(printed[1], "sequence"), "1");
}

TEST(Echo, ReportsWhatItLostAndExitsWith3) {
  Ready echo({"echo", "a"});
  echo.freeze();
  Publisher publisher("/a", {.message_bytes_max = 8});
  for (std::uint64_t i = 0; i < 1030; ++i) publisher.publish(counted(i));
  echo.signal(SIGCONT);
  EXPECT_TRUE(echo.prints("lost 6 messages of /a from #1024 on (queue_overflow)")) << echo.err();
  echo.signal(SIGINT);
  EXPECT_EQ(echo.wait(), 3);
  EXPECT_EQ(lines(echo.out()).size(), 1024);
}

TEST(Echo, EndsWithItsDurationOrItsReaderThoughNothingIsPublished) {
  const Finished finished = run_reel({"echo", "/a", "--duration", "10ms"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.err, HasSubstr("no message came"));
  Pipe pipe;
  Ready echo({"echo", "/a"}, pipe.as_stdout());
  pipe.reader = {};
  EXPECT_EQ(echo.wait(), 0);
  EXPECT_FALSE(std::filesystem::exists(shm_directory()));
}

TEST(Echo, ASignalEndsItThoughItsReaderTakesNothing) {
  const Pipe pipe;
  Ready echo({"echo", "/a"}, pipe.as_stdout());
  const int room = ::fcntl(pipe.reader.get(), F_GETPIPE_SZ);
  const Bytes payload(2 * static_cast<std::size_t>(room), std::byte{'x'});
  Publisher("/a", {.message_bytes_max = payload.size()}).publish(payload);
  EXPECT_TRUE(eventually([&] {
    int waiting = 0;
    return ::ioctl(pipe.reader.get(), FIONREAD, &waiting) == 0 && waiting > room / 2;
  }));
  echo.signal(SIGTERM);
  EXPECT_EQ(echo.wait(), 0);
}

class Serve : public OnWaitPath {};
REEL_ON_BOTH_WAIT_PATHS(Serve);

TEST_P(Serve, EchoesUntilASignalAndLeavesNothing) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    Ready server({"serve", "demo"}, [] { std::signal(SIGHUP, SIG_DFL); });
    for (const std::string data : {"hello", "", "[a,b]", "two\nlines"})
      EXPECT_EQ(expect_success({"call", "demo", "--data", data, "--timeout", "1min"}), data + '\n');
    EXPECT_EQ(field(expect_success({"call", "demo", "--data", "\x01z", "--json"}), "hex"), "017a");
    server.signal(signal);
    EXPECT_EQ(server.wait(), 0) << server.err();
    EXPECT_FALSE(std::filesystem::exists(shm_directory()));
  }
}

TEST(Call, EachErrorExitsWith1AndIsNamed) {
  expect_failure({"call", "demo"}, "no_server: ");
  Ready server({"serve", "demo"});
  const Ready roomy({"serve", "roomy", "--message-size-max", "1MiB"});
  expect_failure({"serve", "demo"}, "another server has the name 'demo'");
  expect_failure({"call", "demo", "--method", "fly"}, "remote: unknown_method: ");
  const std::string large(100'000, 'x');
  expect_failure({"call", "demo", "--data", large}, "too_large: ");
  EXPECT_TRUE(expect_success({"call", "roomy", "--data", large}) == large + '\n');

  server.freeze();
  expect_failure({"call", "demo", "--timeout", "10ms"}, "timeout: ");
  const auto files = [] { return shm::Folder::from_environment().list("rpc-"); };
  const std::size_t before = files().size();
  Process caller(reel_command({"call", "demo", "--timeout", "1h"}));
  ASSERT_TRUE(eventually([&] { return files().size() > before; }));
  server.signal(SIGKILL);
  EXPECT_EQ(caller.wait(), 1);
  EXPECT_THAT(caller.err(), AllOf(HasSubstr("server_died: "), Not(HasSubstr("--help"))));
}

}  // namespace
}  // namespace reel::test
