// Calls between processes that exit, are killed or lose their files. Children are forked before any thread starts.

#include <csignal>
#include <list>
#include <optional>
#include <random>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rpc/helpers.hpp"
#include "rpc/layout.hpp"
#include "shm/files/folder.hpp"
#include "support/process.hpp"

namespace reel::test {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

class Processes : public OnWaitPath {};
REEL_ON_BOTH_WAIT_PATHS(Processes);

/// What forked children tell the test.
struct Board {
  Hangs hangs;
  std::atomic<int> servers_started{0};
  std::atomic<std::uint64_t> next_call{0};
  std::atomic<std::uint64_t> replies{0};
  std::atomic<std::uint64_t> torn{0};
  std::array<std::atomic<std::uint8_t>, 1U << 22U> runs;  ///< By the counter in the request.
  std::array<std::atomic<bool>, 1U << 22U> refused;       ///< With an error that says that it never runs.
};

std::shared_ptr<Board> make_board() {
  void* zeros = ::mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (zeros == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<Board*>(zeros), [](Board* board) { ::munmap(board, sizeof(Board)); }};
}

Bytes numbered(std::uint64_t call) { return counted(call, 8 + call * 61 % 1000); }

Bytes count_run(Board& board, Request request) {
  const std::uint64_t call = counter_of(request.payload);
  if (request.payload != numbered(call)) ++board.torn;
  ++board.runs.at(call);
  return std::move(request.payload);
}

asio::awaitable<Bytes> count_run_awaited(Board& board, Request request) {
  co_return count_run(board, std::move(request));
}

/// A body for Process: serves until the method `stop` is called.
std::function<int()> serving(Board& board) {
  return [&board] {
    asio::io_context context;
    Server server(context.get_executor(), name, small_server);
    serve_basics(server, board.hangs);
    server.serve("count", [&](Request request) { return count_run_awaited(board, std::move(request)); });
    server.serve_blocking("count_blocking", [&](Request request) { return count_run(board, std::move(request)); });
    server.serve_blocking("stop", [&](const Request& /*request*/) { return server.stop(), Bytes(); });
    auto running = asio::co_spawn(context, server.run(), asio::use_future);
    ++board.servers_started;
    context.run();
    running.get();
    return 0;
  };
}

class ServerProcess : public Process {
 public:
  explicit ServerProcess(Board& board) : ServerProcess(board, board.servers_started) {}
  void kill() {
    signal(SIGKILL);
    EXPECT_EQ(wait(), 128 + SIGKILL) << err();
  }
  void stop() {
    std::ignore = Client(name).call("stop", {}, patience);
    EXPECT_EQ(wait(), 0) << err();
  }

 private:
  ServerProcess(Board& board, int before) : Process(serving(board)) {
    EXPECT_TRUE(eventually([&] { return board.servers_started > before || !running(); }));
  }
};

std::vector<std::string> rpc_files() { return shm::Folder::from_environment().list("rpc-"); }

std::ptrdiff_t descriptors(const Process& process) {
  return std::distance(std::filesystem::directory_iterator("/proc/" + std::to_string(process.pid()) + "/fd"), {});
}

TEST_P(Processes, AThousandConcurrentCallsOfOneClientGetTheirOwnAnswers) {
  const auto board = make_board();
  ServerProcess server(*board);
  for (const char* method : echoes) {
    Remote remote;
    server.freeze();  // So that all are under way at once.
    std::vector<std::future<std::string>> calls(sampled(1000));
    for (std::size_t i = 0; i < calls.size(); ++i) calls[i] = remote.start(method, std::to_string(i));
    server.signal(SIGCONT);
    for (std::size_t i = 0; i < calls.size(); ++i) ASSERT_EQ(calls[i].get(), std::to_string(i));
  }
  server.stop();
}

TEST_P(Processes, SixteenWithAThousandCallsEachGetTheirOwnAnswers) {
  const auto board = make_board();
  ServerProcess server(*board);
  std::list<Process> clients;
  for (int i = 0; i < 16; ++i) {
    clients.emplace_back([i] {
      Remote remote;
      const int count = sampled(1000);
      return own_answers(remote.client, echoes[i % 2], count, std::to_string(i) + ':') == count ? 0 : 1;
    });
  }
  for (Process& client : clients) EXPECT_EQ(client.wait(), 0) << client.err();
  server.stop();
  EXPECT_FALSE(std::filesystem::exists(shm_directory()));
}

TEST_P(Processes, ClientsThatConnectAtTheSameTimeAllGetThrough) {
  const auto board = make_board();
  ServerProcess server(*board);
  std::list<Process> clients;
  for (int i = 0; i < 4; ++i) {
    clients.emplace_back([] {
      for (int call = 0; call < sampled(300); ++call) std::ignore = Client(name).call("echo", {}, patience);
      return 0;
    });
  }
  for (Process& client : clients) EXPECT_EQ(client.wait(), 0) << client.err();
}

TEST_P(Processes, ANotificationRunsThoughItsSenderWasGoneBeforeTheServerLooked) {
  const auto board = make_board();
  ServerProcess server(*board);
  server.freeze();
  for (const int call : {1, 2}) {
    Process sender([call] {
      Client client(name);
      client.notify(call == 1 ? "count" : "count_blocking", numbered(call));
      return call == 1 ? 0 : std::raise(SIGKILL);
    });
    EXPECT_EQ(sender.wait(), call == 1 ? 0 : 128 + SIGKILL) << sender.err();
  }
  server.signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return board->runs[1] == 1 && board->runs[2] == 1; }));
  EXPECT_THAT(rpc_files(), SizeIs(1));
}

TEST_P(Processes, AKilledServerEndsEveryCallAndThenIsUnknown) {
  const auto board = make_board();
  ServerProcess server(*board);
  {
    Remote remote;
    Client other(name);
    auto called_back = remote.start("hang", "", std::chrono::nanoseconds::max());
    const std::jthread blocked([&] {
      EXPECT_THAT([&] { return other.call("hang", {}, std::chrono::nanoseconds::max()); },
                  FailsWith(Errc::server_died));
    });
    ASSERT_TRUE(board->hangs.begin(2));
    server.kill();
    EXPECT_EQ(called_back.get(), "error:server_died");
    EXPECT_EQ(remote.start("echo").get(), "error:no_server");
  }
  EXPECT_FALSE(std::filesystem::exists(shm_directory()));
}

TEST_P(Processes, AKilledClientStopsItsHandlersAndCostsTheServerNothing) {
  const auto board = make_board();
  ServerProcess server(*board);
  Client client(name);
  std::ignore = client.call("echo", {}, patience);
  const std::ptrdiff_t before = descriptors(server);
  Process victim([] {
    Remote remote;
    [[maybe_unused]] const auto first = remote.start("hang", "", std::chrono::nanoseconds::max());
    return static_cast<int>(remote.client.call("hang_blocking", {}, std::chrono::nanoseconds::max()).size());
  });
  ASSERT_TRUE(board->hangs.begin(2));
  victim.signal(SIGKILL);
  EXPECT_TRUE(board->hangs.end(2));
  EXPECT_TRUE(eventually([&] { return descriptors(server) == before; }));
  EXPECT_THAT(rpc_files(), SizeIs(1));
}

TEST_P(Processes, ARestartedServerRunsNothingOld) {
  const auto board = make_board();
  ServerProcess first(*board);
  Client seen(name);
  Client unseen(name);
  std::ignore = seen.call("echo", {}, patience);
  first.freeze();
  seen.notify("count", numbered(1));
  unseen.notify("count", numbered(2));
  first.kill();
  const ServerProcess second(*board);
  for (Client* client : {&seen, &unseen}) EXPECT_EQ(client->call("count", numbered(3), patience), numbered(3));
  EXPECT_EQ(board->runs[1] + board->runs[2], 0);
  EXPECT_EQ(board->runs[3], 2);
  EXPECT_THAT(rpc_files(), SizeIs(1));
}

TEST_P(Processes, AFrozenServerKeepsItsNameAndSkipsWhatExpiredMeanwhile) {
  const auto board = make_board();
  ServerProcess server(*board);
  server.freeze();
  asio::io_context context;
  EXPECT_THAT([&] { const Server second(context.get_executor(), name); }, FailsWith(Errc::in_use, name));
  Remote remote;
  EXPECT_EQ(remote.start("count", text(numbered(1)), 2 * os::tick).get(), "error:timeout");
  server.signal(SIGCONT);
  EXPECT_EQ(remote.start("echo", "first").get(), "first");
  EXPECT_EQ(board->runs[1], 0);
}

// Were deadlines left to the tick, this would outlast any patience.
TEST_P(Processes, RetryingAFrozenServerTimesOutPromptlyAndTakesBoundedMemory) {
  asio::io_context never_run;
  const Server server(never_run.get_executor(), name, {.message_bytes_max = 16 << 10});
  {
    Remote remote;
    int timeouts = 0;
    ASSERT_TRUE(
        eventually([&] { return remote.start("echo", "", 1ms).get() == "error:timeout" ? ++timeouts < 0 : true; }));
    EXPECT_EQ(remote.start("echo").get(), "error:busy");
    EXPECT_EQ(timeouts, (16 << 20) / ((16 << 10) + 320) + 1);
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(shm_directory()), {}), 2)
      << "the client took its file along";
}

TEST_P(Processes, DestroyingAServerReleasesAHandlerThatIsCallingIt) {
  for (const bool passes_stop : {true, false}) {
    Client self(name);
    std::atomic<bool> begun{false};
    std::atomic<bool> halted{false};
    std::string ending;
    asio::io_context context;
    {
      Server server(context.get_executor(), name);
      server.serve_blocking("nest", [&](const Request& request) {
        begun = true;
        std::ignore = eventually([&] { return halted.load(); });
        try {
          return self.call("nest", {}, patience, passes_stop ? request.stop : std::stop_token());
        } catch (const Error& error) {
          ending = to_string(error.code());
          throw;
        }
      });
      asio::co_spawn(context, server.run(), [](const std::exception_ptr& /*never*/) {});
      self.notify("nest", {});
      ASSERT_TRUE(eventually([&] { return context.poll(), begun.load(); }));
      halted = true;
    }
    EXPECT_THAT(ending, testing::AnyOf(passes_stop ? "cancelled" : "server_died", "no_server"));
  }
}

TEST_P(Processes, AForkedChildCannotUseItsParentsClientNorHarmIt) {
  const auto board = make_board();
  const ServerProcess server(*board);
  std::optional<Client> client(name);
  std::ignore = client->call("echo", {}, patience);
  Process misuser([&] { return client->notify("echo", {}), 0; });
  Process destroyer([&] { return client.reset(), 0; });
  EXPECT_TRUE(misuser.prints("parent process"));
  EXPECT_EQ(destroyer.wait(), 0);
  EXPECT_EQ(text(client->call("echo", bytes("mine"), patience)), "mine");
}

TEST_P(Processes, DeletedFilesHealAndEndNoCall) {
  const auto board = make_board();
  ServerProcess server(*board);
  {
    Remote remote;
    auto held = remote.start("hang");
    ASSERT_TRUE(board->hangs.begin(1));
    for (int round = 0; round < 3; ++round) {
      std::filesystem::rename(shm_directory(), shm_directory() += "-old");  // So that healing cannot race the removal.
      std::filesystem::remove_all(shm_directory() += "-old");
      EXPECT_EQ(remote.start("echo", "during").get(), "during");
      EXPECT_TRUE(eventually([] { return Remote().start("echo", "new").get() == "new"; }));
      EXPECT_EQ(remote.start("echo", "after").get(), "after");
    }
    EXPECT_FALSE(is_ready(held));
  }
  server.stop();
  EXPECT_FALSE(std::filesystem::exists(shm_directory()));
}

TEST_P(Processes, AServerThatLosesItsNameToADeletionFailsLoudly) {
  const auto board = make_board();
  ServerProcess first(*board);
  first.freeze();
  Client client(name);
  client.notify("count", numbered(1));
  std::filesystem::remove_all(shm_directory());
  const ServerProcess second(*board);
  first.signal(SIGCONT);
  EXPECT_TRUE(first.prints("another server has the name"));
  EXPECT_EQ(text(client.call("echo", bytes("second"), patience)), "second");
  EXPECT_EQ(board->runs[1], 0);
}

TEST_P(Processes, ADamagedRequestCostsOnlyItsClient) {
  const auto board = make_board();
  ServerProcess server(*board);
  server.freeze();
  Remote remote;
  auto call = remote.start("echo");
  const std::uint64_t absurd = os::gib;
  os::write_at(os::Fd::open(shm_directory() / std::ranges::max(rpc_files()), O_WRONLY).get(),
               std::as_bytes(std::span(&absurd, 1)),
               rpc::slot_offset(0, 0) + offsetof(rpc::SlotHeader, request) + offsetof(rpc::RequestFields, size));
  server.signal(SIGCONT);
  EXPECT_EQ(call.get(), "error:damaged");
  EXPECT_EQ(remote.start("echo", "afresh").get(), "afresh");
}

// The real cause would be a lack of descriptors, which UndefinedBehaviorSanitizer does not survive.
TEST_P(Processes, AServerThatCannotListItsFolderKeepsServingAndLetsNewcomersInLater) {
  const auto board = make_board();
  ServerProcess server(*board);
  Remote known;
  ASSERT_EQ(known.start("echo", "before").get(), "before");
  server.freeze();
  Remote newcomer;
  auto waiting = newcomer.start("echo", "later");
  const std::filesystem::path aside = shm_directory() += "-aside";
  std::filesystem::rename(shm_directory(), aside);
  write_file(shm_directory(), {});
  server.signal(SIGCONT);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(known.start("echo", "still").get(), "still");
  EXPECT_FALSE(is_ready(waiting));
  server.freeze();
  std::filesystem::remove(shm_directory());
  std::filesystem::rename(aside, shm_directory());
  server.signal(SIGCONT);
  EXPECT_EQ(waiting.get(), "later");
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr int kills = 200;  // A fork costs many times as much there.
#else
constexpr int kills = 1500;
#endif

/// Makes one call, in a style that depends on its number. Throws if the outcome breaks a promise.
void checked_call(Board& board, asio::io_context& context, Client& client) {
  const std::uint64_t call = ++board.next_call;
  const char* method = call % 2 == 0 ? "count" : "count_blocking";
  const Bytes request = numbered(call);
  try {
    if (call % 7 == 0) return client.notify(method, request);
    std::future<Bytes> awaited;
    if (call % 3 == 0) {
      awaited = client.async_call(method, request, 5ms, asio::use_future);
      context.restart();
      context.run();
    }
    const Bytes reply = awaited.valid() ? awaited.get() : client.call(method, request, 5ms);
    if (reply != request || board.runs.at(call) != 1) throw std::logic_error("a wrong reply");
    ++board.replies;
  } catch (const Error& error) {
    if (error.code() != Errc::no_server && error.code() != Errc::timeout && error.code() != Errc::server_died) throw;
    board.refused.at(call) = error.code() == Errc::no_server;
  }
}

std::function<int()> calling(Board& board) {
  return [&board]() -> int {
    asio::io_context context;
    for (;;) {
      Client client(context.get_executor(), name, one_thread);
      for (int i = 0; i < 20; ++i) checked_call(board, context, client);
    }
  };
}

TEST_P(Processes, KilledAtRandomTheyRunNothingTwiceAndLeaveNothingBehind) {
  const auto board = make_board();
  std::mt19937 random(1);
  std::array<std::optional<Process>, 3> players;  // The server, then its clients.
  const auto start = [&](std::size_t role) { players[role].emplace(role == 0 ? serving(*board) : calling(*board)); };
  for (std::size_t role = 0; role < players.size(); ++role) start(role);
  for (int kill = 0; kill < sampled(kills); ++kill) {
    // Now and then all get as far as a reply, however slow the machine: nobody is stuck.
    if (const std::uint64_t before = board->replies; kill % 25 == 0) {
      ASSERT_TRUE(eventually([&] { return board->replies > before; })) << players[0]->err() << players[1]->err();
    }
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 1500));
    const std::size_t role = random() % players.size();
    players[role]->signal(SIGKILL);
    ASSERT_EQ(players[role]->wait(), 128 + SIGKILL) << players[role]->err();
    ASSERT_THAT(players[role]->err(), IsEmpty());
    start(role);
  }
  for (auto& player : players) player.reset();
  EXPECT_EQ(board->torn, 0);
  for (std::uint64_t call = 1; call <= board->next_call; ++call)
    ASSERT_LE(board->runs.at(call), board->refused.at(call) ? 0 : 1) << call;
  ServerProcess(*board).stop();
  EXPECT_FALSE(std::filesystem::exists(shm_directory()));
}

}  // namespace
}  // namespace reel::test
