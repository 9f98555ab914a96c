#include "reel/recorder.hpp"

#include <fmt/format.h>

#include "async/await.hpp"
#include "record/control/closed_part.hpp"
#include "record/session.hpp"

namespace reel {

namespace asio = boost::asio;

RecorderError::RecorderError(const Error& cause, Report report)
    : Error(cause), report_(std::make_shared<const Report>(std::move(report))) {}

const Report& RecorderError::report() const noexcept { return *report_; }

struct Recorder::Impl : record::Session {
  using Session::Session;
};

Recorder::Recorder(RecorderOptions options) {
  // Subscribing comes first: if it fails, the output has not been touched.
  record::Wiring wiring = record::Wiring::of(options);
  wiring.remote_control = options.remote_control;
  impl_ = std::make_unique<Impl>(std::move(options), std::move(wiring));
  impl_->start();  // Only now may `on_log` call back into us.
}

// Not left to `impl_`: `on_log` may call back into us until the last child has ended.
Recorder::~Recorder() { impl_->join(); }

// The conditions are named, because GCC 12 can destroy a lambda twice inside a co_await expression.

asio::awaitable<Report> Recorder::run() {
  record::Handover& handover = impl_->handover();
  const std::function<bool()> finished = [&handover] { return handover.state.finished(); };
  const std::function<void()> on_cancel = [this] { stop(); };
  co_await async::wait_until(handover.changed, finished, on_cancel);
  Report report = handover.board.status().report;
  if (const std::optional<Error> error = impl_->shortfall()) throw RecorderError(*error, std::move(report));
  co_return report;
}

void Recorder::stop() noexcept { impl_->stop(); }

asio::awaitable<void> Recorder::append(std::string_view topic, ByteView payload) {
  const std::function<bool()> worth_trying = [this, size = payload.size()] { return impl_->may_append(size); };
  Admission admission = Admission::full;
  while ((admission = try_append(topic, payload)) == Admission::full) {
    co_await async::wait_until(impl_->handover().changed, worth_trying);
  }
  if (admission == Admission::too_large) {
    throw Error(Errc::too_large, fmt::format("a message of {} bytes can never fit the recorder's memory budget; raise "
                                             "memory_bytes or split the message",
                                             payload.size()));
  }
  if (admission == Admission::stopped) throw Error(Errc::stopped, "the recorder has stopped; await run() to learn why");
}

Admission Recorder::try_append(std::string_view topic, ByteView payload) { return impl_->try_append(topic, payload); }

asio::awaitable<void> Recorder::sync() {
  if (impl_->options().snapshot) {
    throw Error(Errc::invalid_argument, "a black box puts nothing on the device by itself; await snapshot() instead");
  }
  record::Handover& handover = impl_->handover();
  // An append that waits behind an order has no number yet.
  const std::function<bool()> numbered = [&handover, began = os::Clock::now()] {
    return handover.queue.progress().parked_since > began;
  };
  co_await async::wait_until(handover.changed, numbered);
  const std::uint64_t wanted = handover.queue.want_durable();
  const std::function<bool()> settled = [&handover, wanted] {
    return handover.queue.progress().durable >= wanted || handover.state.finished();
  };
  co_await async::wait_until(handover.changed, settled);
  if (handover.queue.progress().durable < wanted) throw Error(handover.state.failure().value());
}

void Recorder::pause() { impl_->pause(); }

void Recorder::resume() { impl_->resume(); }

void Recorder::mark(std::string_view text) { impl_->mark(text); }

asio::awaitable<std::filesystem::path> Recorder::split() {
  co_return co_await closed_part(impl_->handover(), impl_->split());
}

asio::awaitable<std::filesystem::path> Recorder::snapshot() {
  co_return co_await closed_part(impl_->handover(), impl_->snapshot());
}

RecorderStatus Recorder::status() const { return impl_->status(); }

}  // namespace reel
