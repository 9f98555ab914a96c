#include "record/admit/ingest.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <fmt/format.h>

#include "async/await.hpp"
#include "os/causes.hpp"
#include "os/wait/thread.hpp"

namespace reel::record {

namespace asio = boost::asio;

struct Ingest::Impl {
  struct Feed {
    Feed(asio::io_context& context, std::unique_ptr<transport::Source> from)
        : source(std::move(from)), readable(context.get_executor(), source->fd()) {}

    std::unique_ptr<transport::Source> source;
    async::Readable readable;
    os::Time holding = os::Time::max();  ///< It has nothing older than this to hand in.
    os::Time handed_until;               ///< Nor will it ever have anything older than this.
  };

  asio::awaitable<void> pump(Feed& feed) {
    bool just_woken = true;
    for (async::Turn turn;;) {
      const bool closed = stopping;                  // As of this poll: closing may bring more to light.
      const os::Time order = handover.next_order();  // Likewise: finding nothing says nothing of a later order.
      const transport::Event event = feed.source->poll();
      const auto* sample = std::get_if<transport::Sample>(&event);
      if (sample != nullptr) {
        catch_up_for(sample->time);
        hold(feed, sample->time, sample->time);
      } else if (std::holds_alternative<std::monostate>(event)) {
        const os::Time unread = feed.source->unread_since();
        hold(feed, unread, order != os::Time::max() ? std::min(order, unread) : feed.handed_until);
      }
      // After a stall, the other sources must show what they hold before this one goes on.
      if (turn.over() || (std::exchange(just_woken, false) && feeds.size() > 1))
        co_await asio::post(context, asio::use_awaitable);
      if (sample != nullptr) {
        while (!holds_oldest(feed) || !handover.lets_pass(sample->time) || !admission.receive(*sample))
          co_await chance_for(feed, sample->payload.size());
      } else if (const auto* gap = std::get_if<transport::Gap>(&event)) {
        while (!admission.receive(*gap, feed.holding)) co_await room_for(0);
      } else if (const auto* notice = std::get_if<transport::Notice>(&event)) {
        log(notice->error ? LogLevel::error : LogLevel::warning, notice->text);
      } else if (const auto* alarm = std::get_if<transport::Alarm>(&event)) {
        admission.receive(*alarm);
      } else if (closed) {
        co_return;
      } else if (!stopping && order == handover.next_order() && feed.source->prepare_wait()) {
        boost::system::error_code error;
        co_await feed.readable.wait(asio::redirect_error(asio::use_awaitable, error));
        if (error && error != asio::error::operation_aborted && !stopping) throw boost::system::system_error(error);
        turn = {};
        just_woken = true;
      }
    }
  }

  /// Merges the sources' backlogs by time, so that a stall does not change the arrival order, nor with it the poses.
  [[nodiscard]] bool holds_oldest(const Feed& feed) const {
    return std::ranges::none_of(feeds, [&](const Feed& other) { return other.holding < feed.holding; });
  }
  void hold(Feed& feed, os::Time time, os::Time handed_until) {
    feed.holding = time;
    feed.handed_until = handed_until;
    heard_until.store(std::ranges::min_element(feeds, {}, &Feed::holding)->holding, std::memory_order_relaxed);
    if (const os::Time order = handover.next_order(); order != os::Time::max() && all_handed_until() >= order) {
      return follow_orders();
    }
    if (feeds.size() > 1) handed_in.notify();
  }
  [[nodiscard]] os::Time all_handed_until() const {
    return std::ranges::min_element(feeds, {}, &Feed::handed_until)->handed_until;
  }
  /// Places the orders that all sources have got past, and has those that sleep look again for the next.
  void follow_orders() {
    handover.heard_until(all_handed_until());
    handed_in.notify();
    if (handover.next_order() == os::Time::max()) return;
    for (Feed& feed : feeds) feed.readable.cancel();
  }
  /// If this process has been held up, an order that another gave before `published` may still be unread.
  void catch_up_for(os::Time published) {
    constexpr std::chrono::milliseconds fresh{2};
    if (published <= orders_heard) return;
    const os::Time now = os::Clock::now();
    if (now - published < fresh && now - orders_heard < os::tick) return;
    catch_up_now();
    orders_heard = now;
  }
  void catch_up_now() {
    const std::lock_guard lock(catch_up_mutex);
    if (catch_up) catch_up();
  }

  asio::awaitable<void> chance_for(const Feed& feed, std::size_t payload_bytes) {
    const auto is_next = [this, &feed] {
      const os::Time order = handover.next_order();
      return holds_oldest(feed) && (order == os::Time::max() || feed.holding < order);
    };
    return is_next() ? room_for(payload_bytes) : async::wait_until(handed_in, is_next);
  }

  asio::awaitable<void> room_for(std::size_t payload_bytes) {
    if (log.due("budget")) {
      log(LogLevel::warning,
          fmt::format("the memory budget of {} is spent; publishers' queues fill until the writer catches up",
                      os::format_size(handover.budget().limit())));
    }
    // A message larger than the whole budget waits only for room to note its loss.
    const std::size_t wanted = AdmissionControl::charge(payload_bytes);
    const std::size_t charge = wanted <= handover.budget().limit() ? wanted : AdmissionControl::charge(0);
    return async::wait_until(handover.changed(),
                             [this, charge] { return handover.has_room(charge, Producer::source); });
  }

  void close_sources() {
    if (std::exchange(stopping, true)) return;
    for (Feed& feed : feeds) {
      try {
        feed.source->close();
      } catch (...) {
        report(std::current_exception());
      }
      feed.readable.cancel();
    }
  }

  void report(const std::exception_ptr& thrown) const {
    if (!thrown) return;
    handover.note_unknown_loss(cause::source_failed);  // Whatever its queues still held.
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      failed(error);
    } catch (const std::exception& error) {
      failed(Error(Errc::system, fmt::format("cannot receive: {}", error.what())));
    }
  }

  void run() {
    for (Feed& feed : feeds) {
      asio::co_spawn(context, pump(feed), [this, &feed](const std::exception_ptr& thrown) {
        hold(feed, os::Time::max(), os::Time::max());
        report(thrown);
      });
    }
    context.run();
    if (!feeds.empty()) catch_up_now();  // For an order that was given before the stop.
    handover.heard_until(os::Time::max());
    feeds.clear();
    pass.reset();
  }

  AdmissionControl& admission;
  Handover& handover;
  Log& log;
  async::Gate::Pass pass;
  std::function<void(const Error&)> failed;
  async::Signal handed_in;
  asio::io_context context{1};
  std::list<Feed> feeds;
  bool stopping = false;
  std::mutex catch_up_mutex;
  std::function<void()> catch_up;
  os::Time orders_heard;
  std::atomic<os::Time> heard_until{os::Time::max()};  ///< Relaxed: only a hint.
  std::jthread thread;
};

Ingest::Ingest(std::vector<std::unique_ptr<transport::Source>> sources, AdmissionControl& admission, Handover& handover,
               Log& log, async::Gate::Pass pass, std::function<void(const Error&)> failed)
    : impl_(new Impl{admission, handover, log, std::move(pass), std::move(failed)}) {
  for (auto& source : sources) impl_->feeds.emplace_back(impl_->context, std::move(source));
  if (!sources.empty()) handover.await_sources();
}

void Ingest::start() {
  impl_->thread = os::start_thread("reel-ingest", [impl = impl_.get()] { impl->run(); });
}

// NOLINTNEXTLINE(bugprone-exception-escape): asio::post fails only without memory.
Ingest::~Ingest() { stop(); }

os::Time Ingest::heard_until() const noexcept { return impl_->heard_until.load(std::memory_order_relaxed); }

void Ingest::wake() {
  // Otherwise the thread may have ended, and what is posted would pile up.
  if (impl_->handover.next_order() == os::Time::max()) return;
  asio::post(impl_->context, [impl = impl_.get()] { impl->follow_orders(); });
}

void Ingest::hear_orders_from(std::function<void()> catch_up) {
  const std::lock_guard lock(impl_->catch_up_mutex);
  impl_->catch_up = std::move(catch_up);
}

void Ingest::stop() {
  asio::post(impl_->context, [impl = impl_.get()] { impl->close_sources(); });
}

}  // namespace reel::record
