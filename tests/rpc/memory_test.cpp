// A burst of calls gives its shared memory back, however the calls end, and without any later call.

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include <sys/stat.h>

#include "os/units.hpp"
#include "rpc/helpers.hpp"

namespace reel::test {
namespace {

constexpr int burst = 20;
constexpr ServerOptions roomy{.message_bytes_max = 2 * os::mib, .threading = Threading::single};
/// The four slots that an idle client keeps, and the headers of all.
constexpr std::uint64_t kept = 9 * os::mib;

/// The memory of the largest file of the domain that this process has open. A client's file has no name.
std::uint64_t held() {
  std::uint64_t most = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code ignored;
    struct stat status{};
    if (std::filesystem::read_symlink(entry, ignored).parent_path() == shm_directory() &&
        ::stat(entry.path().c_str(), &status) == 0) {
      most = std::max(most, static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE);
    }
  }
  return most;
}

/// A server whose method `gate` answers a burst only once all of it is there and the test has looked.
struct Gate {
  Gate() {
    service.server.serve_blocking("gate", [this](Request request) {
      ++arrived;
      opened.wait();
      return std::move(request.payload);
    });
  }
  void open_when_full() {
    EXPECT_TRUE(eventually([this] { return arrived == burst; }));
    EXPECT_GE(held(), burst * roomy.message_bytes_max);
    opened.count_down();
  }

  std::atomic<int> arrived{0};
  std::latch opened{1};
  Service service{roomy};
};

TEST(Burst, AnsweredCallsReturnTheirMemoryAndTheSlotsWorkAgain) {
  Gate gate;
  Remote remote;
  std::vector<std::future<std::string>> calls;
  calls.reserve(burst);
  for (int i = 0; i < burst; ++i) calls.push_back(remote.start("gate", std::to_string(i)));
  gate.open_when_full();
  for (int i = 0; i < burst; ++i) EXPECT_EQ(calls[i].get(), std::to_string(i));
  EXPECT_TRUE(eventually([] { return held() < kept; }));
  EXPECT_EQ(own_answers(remote.client, "echo", burst, std::string(100'000, 'x')), burst);
  EXPECT_TRUE(eventually([] { return held() < kept; }));
}

TEST(Burst, TheServerReturnsThatOfAnIdleClientsNotifications) {
  Gate gate;
  Remote remote;
  for (int i = 0; i < burst; ++i) remote.client.notify("gate", {});
  gate.open_when_full();
  EXPECT_TRUE(eventually([] { return held() < kept; }));
  EXPECT_EQ(own_answers(remote.client, "echo", burst, std::string(100'000, 'x')), burst);
}

TEST(Burst, TheServerReturnsThatOfCallsWhichWereGivenUp) {
  asio::io_context context;
  Hangs hangs;
  Server server(context.get_executor(), name, roomy);
  serve_basics(server, hangs);
  Remote remote;
  for (int i = 0; i < 8; ++i) EXPECT_EQ(remote.start("echo", "", 1ms).get(), "error:timeout");
  EXPECT_GT(held(), 16 * os::mib);
  asio::co_spawn(context, server.run(), [](const std::exception_ptr& /*none*/) {});
  const std::jthread thread([&] { context.run(); });
  EXPECT_TRUE(eventually([] { return held() < kept; }));
  server.stop();
}

}  // namespace
}  // namespace reel::test
