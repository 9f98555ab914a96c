#include "record/admit/ingest.hpp"

#include <algorithm>
#include <atomic>
#include <list>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <fmt/format.h>

#include "async/await.hpp"
#include "os/causes.hpp"
#include "os/units.hpp"

namespace reel::record {

namespace asio = boost::asio;

struct Ingest::Impl {
  struct Feed {
    Feed(const asio::any_io_executor& executor, std::unique_ptr<transport::Source> from)
        : source(std::move(from)), readable(executor, source->fd()) {}

    std::unique_ptr<transport::Source> source;
    async::Readable readable;
    os::Time holding = os::Time::max();  ///< It has nothing older than this to hand in.
    os::Time handed_until;               ///< Nor will it ever have anything older than this.
  };

  asio::awaitable<void> pump(Feed& feed) {
    bool just_woken = true;
    for (async::Turn turn;;) {
      const bool closed = stopping;  // As of this poll: closing may bring more to light.
      const os::Time order =
          handover.commands.next_order();  // Likewise: finding nothing says nothing of a later order.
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
        co_await asio::post(executor, asio::use_awaitable);
      if (sample != nullptr) {
        while (!holds_oldest(feed) || !handover.commands.lets_pass(sample->time) || !admission.receive(*sample))
          co_await chance_for(feed, sample->payload.size());
      } else if (const auto* gap = std::get_if<transport::Gap>(&event)) {
        while (!admission.receive(*gap, feed.holding)) co_await room_for(0);
      } else if (const auto* notice = std::get_if<transport::Notice>(&event)) {
        log(notice->error ? LogLevel::error : LogLevel::warning, notice->text);
      } else if (const auto* alarm = std::get_if<transport::Alarm>(&event)) {
        admission.receive(*alarm);
      } else if (closed) {
        co_return;
      } else if (!stopping && order == handover.commands.next_order() && feed.source->prepare_wait()) {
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
    if (const os::Time order = handover.commands.next_order();
        order != os::Time::max() && all_handed_until() >= order) {
      return follow_orders();
    }
    if (feeds.size() > 1) handed_in.notify();
  }
  [[nodiscard]] os::Time all_handed_until() const {
    return std::ranges::min_element(feeds, {}, &Feed::handed_until)->handed_until;
  }
  /// Places the orders that all sources have got past, and has those that sleep look again for the next.
  void follow_orders() {
    if (feeds.empty()) return;  // It was posted as the last one ended.
    handover.commands.heard_until(all_handed_until());
    handed_in.notify();
    if (handover.commands.next_order() == os::Time::max()) return;
    for (Feed& feed : feeds) feed.readable.cancel();
  }
  /// If this process has been held up, an order that another gave before `published` may still be unread.
  void catch_up_for(os::Time published) {
    constexpr std::chrono::milliseconds fresh{2};
    if (published <= orders_heard) return;
    const os::Time now = os::Clock::now();
    if (now - published < fresh && now - orders_heard < os::tick) return;
    catch_up();
    orders_heard = now;
  }

  asio::awaitable<void> chance_for(const Feed& feed, std::size_t payload_bytes) {
    const auto is_next = [this, &feed] {
      const os::Time order = handover.commands.next_order();
      return holds_oldest(feed) && (order == os::Time::max() || feed.holding < order);
    };
    return is_next() ? room_for(payload_bytes) : async::wait_until(handed_in, is_next);
  }

  asio::awaitable<void> room_for(std::size_t payload_bytes) {
    if (log.due("budget")) {
      log(LogLevel::warning,
          fmt::format("the memory budget of {} is spent; publishers' queues fill until the writer catches up",
                      os::format_size(handover.queue.budget().limit())));
    }
    // A message larger than the whole budget waits only for room to note its loss.
    const std::size_t wanted = AdmissionControl::charge(payload_bytes);
    const std::size_t charge = wanted <= handover.queue.budget().limit() ? wanted : AdmissionControl::charge(0);
    return async::wait_until(handover.changed,
                             [this, charge] { return handover.queue.has_room(charge, Producer::source); });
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
    handover.queue.note_unknown_loss(cause::source_failed);  // Whatever its queues still held.
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      handover.state.fail(error);
    } catch (const std::exception& error) {
      handover.state.fail(Error(Errc::system, fmt::format("cannot receive: {}", error.what())));
    }
    handover.state.stop();
  }

  asio::awaitable<void> run(std::stop_token stop) {
    const std::stop_callback on_stop(stop, [this] { asio::post(executor, [this] { close_sources(); }); });
    const async::Signal::Listener on_order(handover.commands.ordered(),
                                           [this] { asio::post(executor, [this] { follow_orders(); }); });
    for (Feed& feed : feeds) {
      asio::co_spawn(executor, pump(feed), [this, &feed](const std::exception_ptr& thrown) {
        hold(feed, os::Time::max(), os::Time::max());
        report(thrown);
        ++feeds_ended;
        feed_ended.notify();
      });
    }
    const std::function<bool()> all_ended = [this] { return feeds_ended == feeds.size(); };
    co_await async::wait_until(feed_ended, all_ended);
    if (!feeds.empty()) catch_up();  // For an order that was given before the stop.
    handover.commands.heard_until(os::Time::max());
    feeds.clear();
    pass.reset();
  }

  asio::io_context::executor_type executor;
  AdmissionControl& admission;
  Handover& handover;
  Log& log;
  std::function<void()> catch_up;
  async::Gate::Pass pass = handover.state.enter();  ///< Until every source has been emptied.
  async::Signal handed_in;
  async::Signal feed_ended;
  std::list<Feed> feeds;
  std::size_t feeds_ended = 0;
  bool stopping = false;
  os::Time orders_heard;
  std::atomic<os::Time> heard_until{os::Time::max()};  ///< Relaxed: only a hint.
};

Ingest::Ingest(const asio::io_context::executor_type& executor, std::vector<std::unique_ptr<transport::Source>> sources,
               AdmissionControl& admission, Handover& handover, Log& log, std::function<void()> catch_up)
    : impl_(new Impl{executor, admission, handover, log, std::move(catch_up)}) {
  for (auto& source : sources) impl_->feeds.emplace_back(executor, std::move(source));
  if (!sources.empty()) handover.commands.await_sources();
}

Ingest::~Ingest() = default;

asio::awaitable<void> Ingest::run(std::stop_token stop) { return impl_->run(std::move(stop)); }

os::Time Ingest::heard_until() const noexcept { return impl_->heard_until.load(std::memory_order_relaxed); }

}  // namespace reel::record
