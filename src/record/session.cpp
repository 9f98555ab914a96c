#include "record/session.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "async/child.hpp"
#include "os/causes.hpp"
#include "os/units.hpp"
#include "record/admit/ingest.hpp"
#include "record/admit/resume.hpp"
#include "record/control/remote.hpp"
#include "record/settings.hpp"
#include "record/write/writer_strand.hpp"

namespace reel::record {

namespace asio = boost::asio;

namespace {

/// What the sources cannot tell of their losses, which makes the file's count inexact.
std::vector<std::string> note_blind_spots(Wiring& wiring) {
  std::vector<std::string> spots;
  for (const auto& source : wiring.sources) {
    if (!source->blind_spot().empty()) spots.emplace_back(source->blind_spot());
  }
  wiring.store.loss_exact &= spots.empty();
  return spots;
}

}  // namespace

/// It runs on the control thread, which never touches the disk or calls user code. Each child may do one or the other,
/// and so may be what is stuck.
class Session::Coroutine {
 public:
  Coroutine(Session& session, Wiring& wiring);

  [[nodiscard]] Output& output() const noexcept { return strand_.output(); }
  void take_sources(std::vector<std::unique_ptr<transport::Source>> sources);
  void start();
  void join() noexcept { control_.reset(); }

 private:
  enum class Stage { stopping, unsubscribed, sealed, finished };

  asio::awaitable<void> run();
  asio::awaitable<void> shut_down();
  asio::awaitable<void> monitor(std::stop_token stop);
  void say_last_words();

  [[nodiscard]] bool has_reached(Stage stage) const;
  asio::awaitable<bool> reaches(Stage stage, os::Time deadline);
  /// The same by the plan's deadline, or sooner if one encoder holds up a large backlog.
  asio::awaitable<bool> reaches(Stage stage, DrainPlan plan);
  [[nodiscard]] Error timeout_error() const;

  Session& session_;
  RunState& state_ = session_.handover_.state;
  CommitQueue& queue_ = session_.handover_.queue;
  async::Signal& changed_ = session_.handover_.changed;
  const Graces graces_;
  const bool wants_remote_;
  const std::vector<std::string> blind_spots_;
  os::Time started_;
  // While shutdown waits: how many messages were committed when it last saw the writer move, and when that was.
  std::uint64_t committed_ = 0;
  os::Time moved_at_;

  // Each comes before the object that uses its executor, and all before the file, which a failure to start must spare.
  std::optional<async::Child> control_{std::in_place, "reel-control", changed_};
  async::Child writing_{"reel-writer", changed_};
  async::Child closing_{"reel-closer", changed_};
  async::Child ingesting_{"reel-ingest", changed_};
  async::Child monitoring_{"reel-monitor", changed_};
  std::optional<async::Child> serving_;
  WriterStrand strand_;
  std::optional<Remote> remote_;
  std::optional<Ingest> ingest_;
};

asio::awaitable<void> Session::Coroutine::run() {
  writing_.start(strand_.run([this] { say_last_words(); }), strand_.executor());
  closing_.start(strand_.close_parts(closing_.token()));
  ingesting_.start(ingest_->run(ingesting_.token()));
  monitoring_.start(monitor(monitoring_.token()));
  if (remote_) serving_->start(remote_->run(serving_->token()));

  co_await reaches(Stage::stopping, os::deadline_after(session_.options_.duration.value_or(os::Duration::max())));
  co_await shut_down();

  // The result is out, so a child that is stuck keeps only the destructor waiting.
  session_.admission_.stop_encoders();
  if (remote_) serving_->cancel();
  co_await writing_.join();
  closing_.cancel();
  co_await closing_.join();
  co_await ingesting_.join();
  co_await monitoring_.join();
  if (remote_) co_await serving_->join();
}

/// The whole shutdown, after a signal, the duration, stop(), cancellation or a failure. The run's result is published
/// when it completes.
asio::awaitable<void> Session::Coroutine::shut_down() {
  const DrainPlan plan(os::Clock::now(), session_.options_.drain_timeout, graces_);
  moved_at_ = os::Clock::now();
  committed_ = queue_.progress().committed;

  // 1. Stop subscribing, and refuse new appends. Ingest ends when it has taken what the sources' queues still hold.
  state_.stop();
  ingesting_.cancel();
  monitoring_.cancel();
  bool in_time = co_await reaches(Stage::unsubscribed, plan);

  // 2. Await the appends and callbacks in flight. The last one to leave seals the queue.
  if (in_time) in_time = co_await reaches(Stage::sealed, plan);

  // 3. Drain: the writer commits the rest, closes the file and publishes the result.
  if (in_time) in_time = co_await reaches(Stage::finished, plan);
  if (in_time || state_.finished()) co_return;

  // The run has failed. Do without the encoders, the remaining rows, the sources and the writer, in that order.
  state_.fail(timeout_error());
  queue_.abandon_encoders();
  session_.admission_.stop_encoders();
  in_time = co_await reaches(Stage::finished, plan.abandon_rows());
  if (in_time) co_return;

  queue_.abandon_rows(cause::drain_timeout);
  in_time = co_await reaches(Stage::sealed, plan.abandon_sources());
  if (!in_time) {
    queue_.note_unknown_loss(cause::drain_timeout);
    queue_.seal();
  }
  in_time = co_await reaches(Stage::finished, plan.abandon_writer());
  if (!in_time) state_.finish_without_writer();
}

bool Session::Coroutine::has_reached(Stage stage) const {
  switch (stage) {
    case Stage::stopping:
      return state_.stopping();
    case Stage::unsubscribed:
      return ingesting_.ended();
    case Stage::sealed:
      return queue_.progress().sealed;
    case Stage::finished:
      break;
  }
  return state_.finished();
}

asio::awaitable<bool> Session::Coroutine::reaches(Stage stage, os::Time deadline) {
  return async::holds_by(deadline, changed_, [this, stage] { return has_reached(stage); });
}

asio::awaitable<bool> Session::Coroutine::reaches(Stage stage, DrainPlan plan) {
  for (;;) {
    const bool reached = co_await reaches(stage, std::min(plan.deadline(), os::Clock::now() + os::tick));
    if (reached) co_return true;
    const CommitQueue::Progress progress = queue_.progress();
    const os::Time now = os::Clock::now();
    const bool moved = std::exchange(committed_, progress.committed) != progress.committed;
    if (moved || progress.encoding == nullptr || progress.rows_abandoned) moved_at_ = now;
    if (now >= plan.abandon_encoders(moved_at_, queue_.budget().used())) co_return false;
  }
}

Error Session::Coroutine::timeout_error() const {
  const CommitQueue::Progress progress = queue_.progress();
  std::string why = "the disk has not taken the backlog; allow more time, or use a faster disk";
  if (strand_.output().locked_out()) {
    why = "another connection holds the file's write lock; close that program, or allow more time";
  } else if (progress.encoding != nullptr) {
    why = fmt::format(
        "the {} of {} has not returned, so unencoded messages are set aside for `reel recover`; make it faster, or "
        "allow more time",
        std::holds_alternative<pose::Function>(*progress.encoding->pose) ? "pose function or the encoder" : "encoder",
        progress.encoding->stored.name);
  } else if (!progress.sealed && progress.idle) {
    why = "a callback has not returned; make it return quickly";
  }
  return {Errc::drain_timeout, fmt::format("shutdown could not finish within its drain timeout of {}: {}",
                                           os::format_duration(session_.options_.drain_timeout), why)};
}

asio::awaitable<void> Session::Coroutine::monitor(std::stop_token stop) {
  // Named, because GCC 12 can destroy a lambda twice inside a co_await expression.
  const std::function<bool()> cancelled = [&stop] { return stop.stop_requested(); };
  while (!cancelled()) {
    co_await async::holds_by(os::Clock::now() + Monitor::interval, changed_, cancelled);
    if (const async::Gate::Pass pass = state_.enter()) session_.monitor_.look(ingest_->heard_until());
  }
}

void Session::Coroutine::say_last_words() {
  session_.monitor_.finish();
  session_.catalog_.review(state_.stopped_at() - started_);
  output().declare(session_.catalog_.declare(Catalog::Moment::close));
}

Session::Coroutine::Coroutine(Session& session, Wiring& wiring)
    : session_(session),
      graces_(wiring.graces),
      wants_remote_(wiring.remote_control),
      blind_spots_(note_blind_spots(wiring)),
      strand_(writing_.executor(), session.options_, wiring.store, session.handover_, session.log_) {}

void Session::Coroutine::take_sources(std::vector<std::unique_ptr<transport::Source>> sources) {
  // A latched topic that the file has already may bring nothing else, and its pattern and settings have met it anyway.
  const auto on_known = [this](const transport::Sample& sample) {
    std::ignore = session_.admission_.stream_of(sample);
  };
  ingest_.emplace(ingesting_.executor(), record::resume(std::move(sources), output().earlier().publishers, on_known),
                  session_.admission_, session_.handover_, session_.log_, [this] {
                    if (remote_) remote_->catch_up();
                  });
  started_ = os::Clock::now();
}

void Session::Coroutine::start() {
  output().announce();
  session_.monitor_.start();
  for (const std::string& spot : blind_spots_) session_.log_(LogLevel::info, spot);
  output().declare(session_.catalog_.declare(Catalog::Moment::start));
  try {
    if (wants_remote_) remote_.emplace(serving_.emplace("reel-remote", changed_).executor(), session_);
  } catch (const std::exception& error) {
    // The run matters more than the view of it.
    session_.log_(LogLevel::warning,
                  fmt::format("`reel status` and `reel ctl` cannot reach this run: {}", error.what()));
  }
  control_->start(run());
}

Session::Session(RecorderOptions options, Wiring wiring)
    : options_(with_world_frame(std::move(options))),
      log_(options_.on_log),
      handover_(options_.memory_bytes, options_.snapshot ? Storage::shared : options_.storage),
      coroutine_(std::make_unique<Coroutine>(*this, wiring)),
      catalog_(options_, std::move(wiring.types), coroutine_->output().earlier(), log_),
      admission_(options_, catalog_, handover_, log_),
      monitor_(options_, catalog_, handover_, log_, std::move(wiring.patterns)) {
  coroutine_->take_sources(std::move(wiring.sources));
}

Session::~Session() { join(); }

void Session::start() { coroutine_->start(); }

void Session::join() noexcept {
  stop();
  coroutine_->join();
}

}  // namespace reel::record
