#include "record/ingest.hpp"

#include <algorithm>
#include <list>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <fmt/format.h>

#include "async/await.hpp"
#include "os/thread.hpp"

namespace reel::record {

namespace asio = boost::asio;

struct Ingest::Impl {
  struct Feed {
    Feed(asio::io_context& context, std::unique_ptr<transport::Source> from)
        : source(std::move(from)), readable(context.get_executor(), source->fd()) {}

    std::unique_ptr<transport::Source> source;
    async::Readable readable;
    os::Time holding = os::Time::max();  ///< It has nothing older than this to hand in.
  };

  asio::awaitable<void> pump(Feed& feed) {
    bool just_woken = true;
    for (async::Turn turn;;) {
      const bool closed = stopping;  // As of this poll: closing may bring more to light.
      const transport::Event event = feed.source->poll();
      const auto* sample = std::get_if<transport::Sample>(&event);
      if (sample != nullptr) hold(feed, sample->time);
      if (std::holds_alternative<std::monostate>(event)) hold(feed, feed.source->unread_since());
      // After a stall, the other sources must show what they hold before this one goes on.
      if (turn.over() || (std::exchange(just_woken, false) && feeds.size() > 1))
        co_await asio::post(context, asio::use_awaitable);
      if (sample != nullptr) {
        while (!holds_oldest(feed) || !intake.receive(*sample)) co_await chance_for(feed, sample->payload.size());
      } else if (const auto* gap = std::get_if<transport::Gap>(&event)) {
        while (!intake.receive(*gap, feed.holding)) co_await room_for(0);
      } else if (const auto* notice = std::get_if<transport::Notice>(&event)) {
        log(notice->error ? LogLevel::error : LogLevel::warning, notice->text);
      } else if (const auto* alarm = std::get_if<transport::Alarm>(&event)) {
        intake.receive(*alarm);
      } else if (closed) {
        co_return;
      } else if (!stopping && feed.source->prepare_wait()) {
        boost::system::error_code error;
        co_await feed.readable.wait(asio::redirect_error(asio::use_awaitable, error));
        if (error && !stopping) throw boost::system::system_error(error);
        turn = {};
        just_woken = true;
      }
    }
  }

  /// Merges the sources' backlogs by time, so that a stall does not change the arrival order, nor with it the poses.
  [[nodiscard]] bool holds_oldest(const Feed& feed) const {
    return std::ranges::none_of(feeds, [&](const Feed& other) { return other.holding < feed.holding; });
  }
  void hold(Feed& feed, os::Time time) {
    feed.holding = time;
    heard_until.store(std::ranges::min_element(feeds, {}, &Feed::holding)->holding, std::memory_order_relaxed);
    if (feeds.size() > 1) handed_in.notify();
  }
  asio::awaitable<void> chance_for(const Feed& feed, std::size_t payload_bytes) {
    if (holds_oldest(feed)) return room_for(payload_bytes);
    return async::wait_until(handed_in, [this, &feed] { return holds_oldest(feed); });
  }

  asio::awaitable<void> room_for(std::size_t payload_bytes) {
    if (log.due("budget")) {
      log(LogLevel::warning,
          fmt::format("the memory budget of {} is spent; publishers' queues fill until the writer catches up",
                      os::format_size(handover.budget().limit())));
    }
    // A message larger than the whole budget waits only for room to note its loss.
    const std::size_t wanted = Intake::charge(payload_bytes);
    const std::size_t charge = wanted <= handover.budget().limit() ? wanted : Intake::charge(0);
    return async::wait_until(handover.changed(), [this, charge] { return handover.has_room(charge); });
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
    handover.note_unknown_loss("source_failed");  // Whatever its queues still held.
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
        hold(feed, os::Time::max());
        report(thrown);
      });
    }
    context.run();
    feeds.clear();
    pass.reset();
  }

  Intake& intake;
  Handover& handover;
  Log& log;
  async::Gate::Pass pass;
  std::function<void(const Error&)> failed;
  async::Signal handed_in;
  asio::io_context context{1};
  std::list<Feed> feeds;
  bool stopping = false;
  std::atomic<os::Time> heard_until{os::Time::max()};  ///< Relaxed: only a hint.
  std::jthread thread;
};

Ingest::Ingest(std::vector<std::unique_ptr<transport::Source>> sources, Intake& intake, Handover& handover, Log& log,
               async::Gate::Pass pass, std::function<void(const Error&)> failed)
    : impl_(new Impl{intake, handover, log, std::move(pass), std::move(failed)}) {
  for (auto& source : sources) impl_->feeds.emplace_back(impl_->context, std::move(source));
}

void Ingest::start() {
  impl_->thread = os::start_thread("reel-ingest", [impl = impl_.get()] { impl->run(); });
}

// NOLINTNEXTLINE(bugprone-exception-escape): asio::post fails only without memory.
Ingest::~Ingest() { stop(); }

os::Time Ingest::heard_until() const noexcept { return impl_->heard_until.load(std::memory_order_relaxed); }

void Ingest::stop() {
  asio::post(impl_->context, [impl = impl_.get()] { impl->close_sources(); });
}

}  // namespace reel::record
