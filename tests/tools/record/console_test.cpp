// `reel record` when nobody reads its output, or its terminal goes.

#include <array>
#include <csignal>

#include <fcntl.h>
#include <fmt/format.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "reel/publisher.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

void publish(const std::string& topic, int count) {
  expect_success({"pub", topic, "--count", std::to_string(count), "--wait", "--subscribers", "1"});
}

std::size_t occurrences(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

/// A recorder whose stderr is a named pipe, which is read only when the test says so.
class Piped : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(::mkfifo(pipe_.c_str(), 0600), 0);
    open_reader();
    const auto redirect = [this] { ::dup2(os::Fd::open(pipe_, O_WRONLY).get(), STDERR_FILENO); };
    // The tests count lines, to which a slow disk must not add a warning.
    recorder_.emplace(reel_after(redirect, record_arguments({"--sync-interval", "60s"})));
    ASSERT_TRUE(reads("ready"));
  }

  void open_reader() { reader_ = os::Fd::open(pipe_, O_RDONLY | O_NONBLOCK); }

  [[nodiscard]] bool reads(std::string_view part) {
    return eventually([&] {
      std::array<char, 4096> chunk{};
      for (ssize_t size = 0; (size = ::read(reader_.get(), chunk.data(), chunk.size())) > 0;) {
        log_.append(chunk.data(), static_cast<std::size_t>(size));
      }
      return log_.find(part) != std::string::npos;
    });
  }

  /// How many lines the log says that it lacks.
  [[nodiscard]] std::size_t dropped() const {
    constexpr std::string_view lead = "stderr was not being read, so ";
    std::size_t count = 0;
    for (std::size_t at = 0; (at = log_.find(lead, at)) != std::string::npos; ++at) {
      count += std::stoul(log_.substr(at + lead.size(), 10));
    }
    return count;
  }

  std::string pipe_ = scratch() / "log";
  os::Fd reader_;
  std::optional<Process> recorder_;
  std::string log_;
};

TEST_F(Piped, RecordingGoesOnWhileTheLogOverflowsAndItSaysHowMuchOnceItFlows) {
  // Each of these is worth a line, and together they are more than the pipe and the queue before it hold.
  constexpr std::size_t strays = 1200;
  ASSERT_GT(::fcntl(reader_.get(), F_SETPIPE_SZ, 4096), 0);
  Publisher publisher("/a", {.message_bytes_max = 8});
  {
    const Publisher passing("/b");  // Its end makes the recorder look at the folder.
    for (std::size_t i = 0; i < strays; ++i) write_file(shm_directory() / fmt::format("pub-stray{}", i), bytes("junk"));
  }
  for (std::uint64_t i = 0; i < 100; ++i) publisher.publish(counted(i));
  ASSERT_TRUE(rows_reach(100));

  ASSERT_TRUE(reads("new stream a"));
  EXPECT_GT(dropped(), 0);
  // One more line, repeated at most every 5 s, tells of the loss.
  EXPECT_GE(occurrences(log_, "pub-stray") + dropped(), strays);
  EXPECT_LE(occurrences(log_, "pub-stray") + dropped(), strays + patience / 5s);
}

TEST_F(Piped, ANewReaderLearnsHowManyLinesItHasMissed) {
  reader_ = {};
  for (std::uint64_t i = 1; i <= 3; ++i) {
    publish(fmt::format("/t{}", i), 1);
    ASSERT_TRUE(rows_reach(i));
  }
  open_reader();
  recorder_->signal(SIGTERM);
  ASSERT_TRUE(reads("stopping"));
  EXPECT_EQ(occurrences(log_, "new stream") + dropped(), 3) << log_;
  EXPECT_EQ(recorder_->wait(), 0);
}

/// A recorder that has a terminal for all its output, as under `ssh -t`.
class OnTerminal : public testing::Test {
 protected:
  void SetUp() override {
    int master = -1;
    int slave = -1;
    ASSERT_EQ(::openpty(&master, &slave, nullptr, nullptr, nullptr), 0);
    screen_ = os::Fd(master);
    terminal_ = os::Fd(slave);
    ::fcntl(master, F_SETFD, FD_CLOEXEC);
    const auto log_in = [slave] {
      std::signal(SIGHUP, SIG_DFL);  // The tests themselves may be running under nohup.
      ::setenv("TERM", "xterm", 1);
      if (::setsid() < 0 || ::ioctl(slave, TIOCSCTTY, 0) != 0) throw os::system_error("cannot take the terminal");
      for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(slave, fd);
    };
    recorder_.emplace(reel_after(log_in, record_arguments()));
    publish("/before", 10);
    ASSERT_TRUE(eventually([] { return std::filesystem::exists(output_file()); }) && rows_reach(10));
  }

  void expect_to_record_and_close() {
    // Twice, since what a recorder that was stopping had queued would still be stored.
    for (const std::uint64_t rows : {30, 50}) {
      publish("/after", 20);
      ASSERT_TRUE(rows_reach(rows));
    }
    recorder_->signal(SIGTERM);
    EXPECT_EQ(recorder_->wait(), 0);
    EXPECT_EQ(field(expect_success({"verify", output_file(), "--json"}), "state"), "closed");
  }

  os::Fd screen_;
  os::Fd terminal_;
  std::optional<Process> recorder_;
};

TEST_F(OnTerminal, RecordsOnWhenTheTerminalHasGone) {
  screen_ = {};
  recorder_->signal(SIGHUP);  // A shell passes on its own, besides the kernel's.
  expect_to_record_and_close();
}

TEST_F(OnTerminal, RecordsOnAndExitsWhileTheTerminalTakesNothing) {
  ASSERT_EQ(::tcflow(terminal_.get(), TCOOFF), 0);
  expect_to_record_and_close();
}

TEST_F(OnTerminal, AHangUpSignalStillStopsItWhileTheTerminalIsThere) {
  recorder_->signal(SIGHUP);
  EXPECT_EQ(recorder_->wait(), 0);
  EXPECT_EQ(stored_counters(output_file(), "before"), first_counters(10));
}

}  // namespace
}  // namespace reel::test
