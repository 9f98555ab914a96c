// Topics and RPC beside what they must match, across two processes on two cores. The links of a comparison take turns,
// several times, so that a machine whose speed drifts treats them alike.

#include <algorithm>
#include <cstdlib>
#include <map>
#include <thread>

#include <sched.h>
#include <unistd.h>

#include "bench/child.hpp"
#include "bench/workspace.hpp"
#include "comparison.hpp"
#include "links.hpp"
#include "os/clock.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "os/wait/futex_watch.hpp"

namespace reel::bench {
namespace {

using namespace std::chrono_literals;
using Samples = std::vector<double>;

constexpr int turns = 5;
constexpr std::size_t warm_up = 50;
constexpr std::size_t paced_count = 450;
/// Long enough for the receiver's core to fall asleep.
constexpr auto pace = 500us;

std::string best_path() { return std::string(os::to_string(os::wait_path())); }
std::int64_t now_ns() { return os::Clock::now().time_since_epoch().count(); }
double microseconds_since(std::int64_t ns) { return static_cast<double>(now_ns() - ns) / 1e3; }

/// Keeps this thread, and those it starts, on the `rank`th of the allowed cores.
void pin(int rank) {
  cpu_set_t allowed;
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed) && rank-- != 0) CPU_CLR(cpu, &allowed);
  }
  if (::sched_setaffinity(0, sizeof allowed, &allowed) != 0) throw os::system_error("cannot have two cores");
}

/// One turn of a link. Each side gathers its own samples; the result is those of the side that `measures`.
enum class Side { sender, receiver };
Samples take_turn(const Link& link, Side measures, const std::function<void(const Link::Send&, Samples&)>& send,
                  const std::function<bool(std::int64_t, Samples&)>& sink = {}) {
  Child receiver(link.name + "'s receiver", [&](const Parent& parent) {
    pin(0);
    Samples samples;
    samples.reserve(paced_count);
    link.receive([&] { parent.send(0); }, [&](std::int64_t number) { return sink(number, samples); });
    parent.send_all<double>(samples);
  });
  receiver.receive<int>();
  Child sender(link.name + "'s sender", [&](const Parent& parent) {
    pin(1);
    Samples samples;
    const Link::Send connection = link.connect();
    send(connection, samples);
    parent.send_all<double>(samples);
    ::pause();  // iceoryx drops what a publisher leaves behind.
  });
  const Samples sent = sender.receive_all<double>();
  return measures == Side::sender ? sent : receiver.receive_all<double>();
}

/// Sends the time, after each `pause`, and notes how long each send took.
void send_paced(const Link::Send& send, Samples& samples, os::Duration pause) {
  for (std::size_t i = 0; i < paced_count; ++i) {
    std::this_thread::sleep_for(pause);
    const std::int64_t start = now_ns();
    send(start);
    samples.push_back(microseconds_since(start));
  }
}

Samples warmed(Samples samples) {
  samples.erase(samples.begin(), samples.begin() + warm_up);
  return samples;
}

Samples one_way(const Link& link) {
  const auto send = [](const Link::Send& send_one, Samples& samples) {
    send_paced(send_one, samples, pace);
    send_one(0);  // The end. Counting would not do, because `latest` may skip.
  };
  return warmed(take_turn(link, Side::receiver, send, [](std::int64_t sent, Samples& samples) {
    if (sent != 0) samples.push_back(microseconds_since(sent));
    return sent != 0;
  }));
}

Samples round_trip(const Link& link, os::Duration pause) {
  return warmed(take_turn(link, Side::sender,
                          [pause](const Link::Send& send, Samples& samples) { send_paced(send, samples, pause); }));
}

/// Millions of messages a second, each checked to be the next.
Samples throughput(const Link& link) {
  constexpr std::int64_t count = 1'000'000;
  const auto flood = [](const Link::Send& send, Samples& /*samples*/) {
    for (std::int64_t i = 0; i < count; ++i) send(i);
  };
  return take_turn(link, Side::receiver, flood,
                   [next = std::int64_t{0}, start = std::int64_t{0}](std::int64_t number, Samples& samples) mutable {
                     if (number != next++) throw Error(Errc::messages_lost, "a message is missing; report this");
                     if (number == 0) start = now_ns();
                     if (next == count) samples.push_back(count / microseconds_since(start));
                     return next < count;
                   });
}

double cpu_seconds() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

/// The receiver's share of a core, in percent, between two messages a second apart, with 99 silent topics besides.
Samples idle(const Link& link) {
  const auto send_twice = [](const Link::Send& send, Samples& /*samples*/) {
    static std::vector<Publisher> silent;
    for (int i = 1; i < 100; ++i)
      silent.emplace_back("/bench" + std::to_string(i), PublisherOptions{.message_bytes_max = small_bytes});
    send(0);
    std::this_thread::sleep_for(1s);
    send(1);
  };
  return take_turn(link, Side::receiver, send_twice,
                   [cpu = 0.0, start = std::int64_t{0}](std::int64_t number, Samples& samples) mutable {
                     if (number == 1)
                       samples.push_back((cpu_seconds() - cpu) / (microseconds_since(start) / 1e6) * 100);
                     cpu = cpu_seconds();
                     start = now_ns();
                     return number == 0;
                   });
}

/// Reports each link's median, and its ratio to the first link's.
void compare(benchmark::State& state, const std::function<Samples(const Link&)>& measure, std::vector<Link> links) {
  if (best_path() != "uring") std::erase_if(links, [](const Link& link) { return link.name == "uring"; });
  attempt(state, [&] {
    std::map<std::string, Samples> samples;
    for (int turn = 0; turn < turns; ++turn) {
      for (const Link& link : links) std::ranges::copy(measure(link), std::back_inserter(samples[link.name]));
    }
    for (const Link& link : links) {
      Samples& own = samples[link.name];
      std::ranges::sort(own);
      state.counters[link.name] = own[own.size() / 2];
      if (own.size() >= 1000) state.counters[link.name + "_p99"] = own[own.size() * 99 / 100];
      if (&link != &links.front())
        state.counters[link.name + "_ratio"] = state.counters[link.name] / state.counters[links.front().name];
    }
  });
}

void sleeping_latency_us(benchmark::State& state) {
  const auto bytes = static_cast<std::size_t>(state.range(0));
  compare(state, one_way,
          {bare_futex(), blocking_topic("blocking", bytes), blocking_topic("latest", bytes, {}, Delivery::latest),
           awaited_topic("uring", bytes), awaited_topic("threads", bytes)});
}

void beside_iceoryx(benchmark::State& state, Samples (*measure)(const Link&)) {
  std::vector<Link> links{blocking_topic("reel", small_bytes, patience)};
#ifdef REEL_HAS_ICEORYX
  if (std::optional<Link> peer = iceoryx()) links.insert(links.begin(), std::move(*peer));
#endif
  if (links.size() == 1) state.SetLabel("without iceoryx: it is not installed, or its daemon could not start");
  compare(state, measure, links);
}

void spinning_latency_us(benchmark::State& state) { beside_iceoryx(state, one_way); }
void million_messages_per_s(benchmark::State& state) { beside_iceoryx(state, throughput); }

void rpc_round_trip_us(benchmark::State& state) {
  const std::chrono::microseconds pause(state.range(0));
  compare(state, [pause](const Link& link) { return round_trip(link, pause); },
          {futex_ping_pong(), unix_socket(), rpc("call", Style::blocking, Style::coroutine, best_path()),
           rpc("blocking_handler", Style::blocking, Style::blocking, best_path()),
           rpc("await", Style::coroutine, Style::coroutine, best_path()),
           rpc("await_multiple", Style::coroutine, Style::coroutine, "threads", Threading::multiple)});
}

void idle_percent_of_a_core(benchmark::State& state) {
  compare(state, idle,
          {blocking_topic("blocking", small_bytes), awaited_topic("uring", small_bytes),
           awaited_topic("threads", small_bytes)});
}

// The figures are the counters. The time columns are those of the whole comparison.
BENCHMARK(sleeping_latency_us)->Arg(64)->Arg(64 * os::kib)->Arg(4 * os::mib)->Iterations(1);
BENCHMARK(spinning_latency_us)->Iterations(1);
BENCHMARK(million_messages_per_s)->Iterations(1);
BENCHMARK(rpc_round_trip_us)->ArgName("pause_us")->Arg(pace.count())->Arg(0)->Iterations(1);
BENCHMARK(idle_percent_of_a_core)->Iterations(1);

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) {
  const reel::bench::PrivateDomain domain;
  domain.enter();
  return reel::bench::run_benchmarks(argc, argv);
}
