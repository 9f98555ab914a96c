#include <atomic>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/post.hpp>
#include <sys/resource.h>

#include "async/await.hpp"
#include "async/byte_budget.hpp"
#include "async/child.hpp"
#include "async/gate.hpp"
#include "os/error.hpp"
#include "reel/async_subscriber.hpp"
#include "shm/helpers.hpp"
#include "support/coroutine.hpp"
#include "support/process.hpp"
#include "support/wait_paths.hpp"

namespace reel::test {
namespace {

asio::awaitable<Counters> collect(AsyncSubscriber& subscriber, std::size_t count) {
  Counters counters;
  while (counters.size() < count) {
    const Message message = co_await subscriber.receive();
    counters.push_back(counter_of(message.data()));
  }
  co_return counters;
}

int publish_waiting(std::uint64_t count) {
  Publisher publisher("a", small);
  if (!publisher.wait_for_subscribers(1, patience)) return 1;
  for (std::uint64_t i = 0; i < count && publisher.wait_for_room(patience); ++i) publisher.publish(counted(i));
  return 0;
}

using Awaiting = OnWaitPath;
REEL_ON_BOTH_WAIT_PATHS(Awaiting);

// A queue of one makes both sides sleep for every message. Were wakes lost, and only the tick left, this would time
// out.
TEST_P(Awaiting, IsWokenForEachMessageOfAnotherProcess) {
  Process child([] { return publish_waiting(5000); });
  Executor executor;
  AsyncSubscriber subscriber(executor.context.get_executor(), {"a"}, queued(1), Threading::single);
  EXPECT_EQ(executor.await(collect(subscriber, 5000)), range(0, 5000));
  EXPECT_EQ(child.wait(), 0) << child.err();
}

TEST_P(Awaiting, WorksOnAMultiThreadedExecutor) {
  Process child([] { return publish_waiting(2000); });
  Executor executor(4);
  AsyncSubscriber subscriber(executor.context.get_executor(), {"a"}, queued(2));
  EXPECT_EQ(executor.await(collect(subscriber, 2000)), range(0, 2000));
}

TEST_P(Awaiting, CancellingLosesNothing) {
  asio::io_context context;
  AsyncSubscriber subscriber(context.get_executor(), {"a"}, queued(), Threading::single);
  asio::cancellation_signal cancel;
  auto cancelled =
      asio::co_spawn(context, collect(subscriber, 1), asio::bind_cancellation_slot(cancel.slot(), asio::use_future));
  context.poll();
  cancel.emit(asio::cancellation_type::terminal);
  context.run();
  EXPECT_THROW(cancelled.get(), boost::system::system_error);

  auto received = asio::co_spawn(context, collect(subscriber, 2), asio::use_future);
  context.restart();
  context.poll();
  Publisher publisher("a", small);
  publish(publisher, {0, 1});
  context.run();
  EXPECT_EQ(received.get(), range(0, 2));
}

asio::awaitable<void> own_a_subscriber() {
  const std::vector<std::string> topics{"a"};
  const SubscriberOptions options;
  AsyncSubscriber subscriber(co_await asio::this_coro::executor, topics, options, Threading::single);
  co_await collect(subscriber, 1);
}

TEST_P(Awaiting, DestroyingTheContextEndsTheSubscription) {
  {
    asio::io_context context;
    asio::co_spawn(context, own_a_subscriber(),
                   [](const std::exception_ptr&) { ADD_FAILURE() << "nothing was published"; });
    context.poll();
    EXPECT_TRUE(std::filesystem::exists(shm_directory()));
  }
  EXPECT_FALSE(std::filesystem::exists(shm_directory()));
}

TEST(WaitPath, MisspeltChoiceIsRefused) {
  ::setenv("REEL_IO", "epoll", 1);
  EXPECT_THAT([] { return os::wait_path(); }, FailsWith(Errc::invalid_argument, "uring or threads"));
}

TEST(WaitUntil, ResumesOnlyOnceTheConditionHolds) {
  asio::io_context context;
  async::Signal signal;
  std::atomic<bool> flag{false};
  auto waited = asio::co_spawn(context, async::wait_until(signal, [&] { return flag.load(); }), asio::use_future);
  context.poll();
  signal.notify();
  context.poll();
  EXPECT_FALSE(is_ready(waited));
  const std::jthread other([&] {
    flag = true;
    signal.notify();
  });
  context.run();
  EXPECT_NO_THROW(waited.get());
}

TEST(Gate, AnnouncesOnceWhenClosedAndEmpty) {
  int emptied = 0;
  async::Gate gate([&] { ++emptied; });
  EXPECT_TRUE(gate.enter());
  async::Gate::Pass pass = gate.enter();
  gate.close();
  EXPECT_FALSE(gate.enter());
  EXPECT_EQ(emptied, 0);
  pass.reset();
  gate.close();
  EXPECT_EQ(emptied, 1);
}

TEST(ByteBudget, RefusesWhatDoesNotFitEvenWhenOverdrawn) {
  async::ByteBudget budget(100);
  async::ByteBudget::Units units = budget.try_take(100);
  EXPECT_TRUE(units);
  EXPECT_FALSE(budget.try_take(1));
  units += budget.take(50);
  EXPECT_FALSE(budget.has_room(0));
  units.resize(90);
  EXPECT_FALSE(budget.try_take(11));
  EXPECT_TRUE(budget.try_take(10));
  EXPECT_EQ(budget.used(), 90) << "units that nobody keeps go back";
  units = {};
  EXPECT_EQ(budget.used(), 0);
}

TEST(HoldsBy, EndsAtTheDeadlineOrOnceTheConditionHolds) {
  asio::io_context context;
  async::Signal signal;
  bool flag = false;
  auto late =
      asio::co_spawn(context, async::holds_by(os::Clock::now() + 1ms, signal, [&] { return flag; }), asio::use_future);
  context.run();
  EXPECT_FALSE(late.get());

  auto woken =
      asio::co_spawn(context, async::holds_by(os::Time::max(), signal, [&] { return flag; }), asio::use_future);
  context.restart();
  context.poll();
  EXPECT_FALSE(is_ready(woken));
  flag = true;
  signal.notify();
  context.run();
  EXPECT_TRUE(woken.get());
}

asio::awaitable<void> clean_up_when_cancelled(async::Signal& changed, std::stop_token stop, bool& cleaned_up) {
  const std::function<bool()> cancelled = [&stop] { return stop.stop_requested(); };
  co_await async::wait_until(changed, cancelled);
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  asio::post(executor, [&cleaned_up] { cleaned_up = true; });
}

TEST(Child, SaysWhatToDoWithoutDescriptors) {
  async::Signal changed;
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const auto start_without = [&] {
    const rlimit none{0, usual.rlim_max};
    const auto restore = [](const rlimit* limit) { ::setrlimit(RLIMIT_NOFILE, limit); };
    const std::unique_ptr<const rlimit, decltype(restore)> restored(&usual, restore);
    ::setrlimit(RLIMIT_NOFILE, &none);
    return async::Child("child", changed).ended();
  };
  EXPECT_THAT(start_without, FailsWith(os::system_error("", EMFILE).code(), "ulimit -n"));
}

TEST(Child, IsJoinedOnlyAfterItsCancellationAndAllThatItSpawned) {
  asio::io_context parent;
  async::Signal changed;
  bool cleaned_up = false;
  async::Child child("child", changed);
  child.start(clean_up_when_cancelled(changed, child.token(), cleaned_up));
  auto joined = asio::co_spawn(parent, child.join(), asio::use_future);
  parent.poll();
  EXPECT_FALSE(is_ready(joined));
  child.cancel();
  parent.run();
  EXPECT_TRUE(cleaned_up);
}

}  // namespace
}  // namespace reel::test
