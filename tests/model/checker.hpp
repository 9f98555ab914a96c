#pragma once

// A `Machine` for the lock-free templates that runs them under Relacy, and can weaken any one of their orderings.
// Relacy replaces operator new in a header, so only one source file may include this, and a model must not allocate.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <source_location>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "os/clock.hpp"

// Not relacy.hpp, which turns `new` and the names of the memory orders into macros.
// clang-format off
#include <relacy/base.hpp>
#include <relacy/context.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/atomic.hpp>
#include <relacy/atomic_fence.hpp>
#include <relacy/var.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/semaphore.hpp>
#include <relacy/stdlib/event.hpp>
// clang-format on

namespace reel::model {

using Where = std::source_location;

/// One thread's use of one atomic operation in the source.
struct Site {
  std::string_view function;
  unsigned line = 0;
  std::string_view operation;
  unsigned thread = 0;
  rl::memory_order order = rl::mo_relaxed;

  bool operator==(const Site&) const = default;
};

/// What outlives the executions of one search.
struct Search {
  Site weakened;
  rl::memory_order weakened_to = rl::mo_relaxed;
  std::array<Site, 32> sites;  ///< Those it met that are stronger than relaxed.
  std::size_t site_count = 0;
  bool reached = false;
  bool alone = false;  ///< In after(), where orderings mean nothing.
};
inline Search search;

inline rl::debug_info info(const Where& where) { return {where.function_name(), where.file_name(), where.line()}; }

inline rl::memory_order order_at(const Where& where, std::string_view operation, std::memory_order order) {
  static_assert(static_cast<int>(std::memory_order_release) == rl::mo_release &&
                static_cast<int>(std::memory_order_seq_cst) == rl::mo_seq_cst);
  if (order == std::memory_order_relaxed || search.alone) return rl::mo_relaxed;
  const Site site{where.function_name(), where.line(), operation, rl::thread_index(),
                  static_cast<rl::memory_order>(order)};
  const auto known = [&](const Site& other) { return other.line == site.line && other == site; };
  if (std::none_of(search.sites.begin(), search.sites.begin() + search.site_count, known)) {
    search.sites.at(search.site_count++) = site;
  }
  return known(search.weakened) ? search.weakened_to : site.order;
}

inline void require(bool condition, const Where& where = Where::current()) {
  if (!condition) rl::ctx().fail_test("", rl::test_result_user_assert_failed, info(where));
}

/// Marks the case that a model exists for. A search in which no execution gets there proves nothing, and fails.
inline void reach() { search.reached = true; }

/// Ordinary memory: two accesses that no ordering separates are a data race.
class Plain {
 public:
  void write(std::uint64_t value, const Where& where = Where::current()) { value_(info(where)) = value; }
  std::uint64_t read(const Where& where = Where::current()) { return value_(info(where)); }

 private:
  rl::var<std::uint64_t> value_{0};
};

template <class T>
class Atomic {
 public:
  explicit Atomic(T value = 0) : atomic_(value) {}

  T load(std::memory_order order, const Where& where = Where::current()) const {
    return atomic_.load(order_at(where, "load", order), info(where));
  }
  void store(T value, std::memory_order order, const Where& where = Where::current()) {
    atomic_.store(value, order_at(where, "store", order), info(where));
  }
  T exchange(T value, std::memory_order order, const Where& where = Where::current()) {
    return atomic_.exchange(value, order_at(where, "exchange", order), info(where));
  }
  T fetch_add(T value, std::memory_order order, const Where& where = Where::current()) {
    return atomic_.fetch_add(value, order_at(where, "fetch_add", order), info(where));
  }
  T fetch_or(T value, std::memory_order order, const Where& where = Where::current()) {
    return atomic_.fetch_or(value, order_at(where, "fetch_or", order), info(where));
  }
  T fetch_and(T value, std::memory_order order, const Where& where = Where::current()) {
    return atomic_.fetch_and(value, order_at(where, "fetch_and", order), info(where));
  }
  bool compare_exchange_strong(T& expected, T value, std::memory_order order, const Where& where = Where::current()) {
    return atomic_.compare_exchange_strong(expected, value, order_at(where, "cas", order), info(where));
  }

  /// A futex for one sleeper. It compares and sleeps in one step, orders no memory and never times out, so a lost
  /// wake-up is a deadlock.
  void wait(T expected, const Where& where = Where::current()) const {
    // An exchange that always fails is a relaxed load of the newest value, as the kernel's is.
    T seen = ~T{0};
    atomic_.compare_exchange_strong(seen, seen, rl::mo_relaxed, info(where));
    if (seen != expected) return;
    sleeper_ = static_cast<int>(rl::thread_index());
    rl::ctx().park_current_thread(false, false, false, info(where));
  }
  void wake(const Where& where = Where::current()) const {
    rl::ctx().sched();
    if (sleeper_ >= 0) rl::ctx().unpark_thread(std::exchange(sleeper_, -1), false, info(where));
  }
  [[nodiscard]] bool has_sleeper() const { return sleeper_ >= 0; }

 private:
  mutable rl::atomic<T> atomic_;
  mutable int sleeper_ = -1;
};

struct Machine {
  template <class T>
  using Atomic = model::Atomic<T>;
  static void fence(std::memory_order order, const Where& where = Where::current()) {
    const rl::memory_order used = order_at(where, "fence", order);
    if (used != rl::mo_relaxed) rl::atomic_thread_fence(used, info(where));
  }
  static void wait(const Atomic<std::uint32_t>& word, std::uint32_t expected, os::Time /*deadline*/) {
    word.wait(expected);
  }
  static void wake(const Atomic<std::uint32_t>& word) { word.wake(); }
};

/// A model has `thread(index)`, and may have `after()`, which runs alone and sees everything. With `Preemptions`, the
/// search covers only the schedules that interrupt a running thread at most that often.
template <class Derived, int Threads, unsigned Preemptions = 0>
struct Model : rl::test_suite<Derived, Threads> {  // NOLINT(bugprone-crtp-constructor-accessibility): Relacy makes it.
  static constexpr unsigned preemptions = Preemptions;
};

template <class M>
struct Execution : M {
  void after() {
    search.alone = true;
    M::after();
    search.alone = false;
  }
};

/// Runs every execution of `M`, and returns Relacy's word for the first that fails, or "SUCCESS".
template <class M>
std::string explore(const Site& weakened = {}, rl::memory_order to = rl::mo_relaxed) {
  constexpr int threads = M::params::thread_count;
  using Scheduler =
      std::conditional_t<M::preemptions == 0, rl::full_search_scheduler<threads>, rl::context_bound_scheduler<threads>>;
  search = {.weakened = weakened, .weakened_to = to};
  std::ostream nowhere(nullptr);
  rl::test_params params;
  params.search_type = M::preemptions == 0 ? rl::sched_full : rl::sched_bound;
  params.context_bound = M::preemptions;
  params.output_stream = params.progress_stream = &nowhere;
  rl::ostringstream state;
  const rl::test_result_e result = rl::run_test<Execution<M>, Scheduler>(params, state, false);
  if (result != rl::test_result_success) return rl::test_result_str(result);
  fmt::print("{} executions\n", params.stop_iteration);
  return search.reached ? "SUCCESS" : "NEVER REACHED ITS CASE";
}

/// `put`, from `void Ring<M>::put(int) const [with M = Machine]`.
inline std::string_view short_name(std::string_view function) {
  std::size_t open = function.find('(');
  while (function.substr(open).starts_with("(anonymous")) open = function.find('(', open + 1);  // Clang's namespaces.
  function = function.substr(0, open);
  return function.substr(function.find_last_of(": ") + 1);
}

/// Weakens each ordering that the last search met, alone and by one step, and returns a line for each outcome.
template <class M>
std::vector<std::string> weaken_each() {
  const std::vector<Site> sites(search.sites.begin(), search.sites.begin() + search.site_count);
  std::vector<std::string> outcomes;
  for (const Site& site : sites) {
    std::vector<rl::memory_order> weaker{rl::mo_relaxed};
    if (site.order == rl::mo_acq_rel) weaker = {rl::mo_acquire, rl::mo_release};
    if (site.order == rl::mo_seq_cst) {
      weaker = {site.operation == "load"    ? rl::mo_acquire
                : site.operation == "store" ? rl::mo_release
                                            : rl::mo_acq_rel};
    }
    for (const rl::memory_order order : weaker) {
      outcomes.push_back(fmt::format("thread {}, {} in {} as {}: {}", site.thread, site.operation,
                                     short_name(site.function), rl::format(order), explore<M>(site, order)));
    }
  }
  return outcomes;
}

}  // namespace reel::model
