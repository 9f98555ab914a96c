#include "record/session.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "msg/schema/type_files.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "os/wait/doorbell.hpp"
#include "os/wait/thread.hpp"
#include "record/admit/resume.hpp"
#include "record/settings.hpp"
#include "record/write/black_box.hpp"
#include "record/write/write_loop.hpp"
#include "store/format/event_kinds.hpp"
#include "transport/table.hpp"

namespace reel::record {
namespace {

std::vector<std::string> blind_spots(const Wiring& wiring) {
  std::vector<std::string> spots;
  for (const auto& source : wiring.sources) {
    if (!source->blind_spot().empty()) spots.emplace_back(source->blind_spot());
  }
  return spots;
}

std::unique_ptr<Output> make_output(const RecorderOptions& options, store::WriterOptions store, bool sees_all,
                                    Handover& handover, Log& log, std::function<void()> stop) {
  store.loss_exact = store.loss_exact && sees_all;
  if (options.snapshot) return std::make_unique<BlackBox>(options, store, handover, log, std::move(stop));
  return std::make_unique<WriteLoop>(options, store, handover, log, std::move(stop));
}

}  // namespace

Wiring Wiring::of(const RecorderOptions& options) {
  check(options);
  Wiring wiring{
      .store = {.on_existing = options.on_existing, .keep_backups = options.keep_backups, .storage = options.storage},
      .schemas = msg::load_types(options.types),
      .patterns = std::make_shared<Patterns>(options)};
  wiring.sources = transport::open_sources(options, watched(interest_with_queues(options), wiring.patterns));
  return wiring;
}

Session::Session(RecorderOptions options, Wiring wiring)
    : options_(std::move(options)),
      graces_(wiring.graces),
      blind_spots_(blind_spots(wiring)),
      log_(options_.on_log),
      handover_(options_.memory_bytes, options_.snapshot ? Storage::shared : options_.storage),
      gate_([this] { handover_.seal(); }),
      output_(make_output(options_, wiring.store, blind_spots_.empty(), handover_, log_, [this] { stop(); })),
      catalog_(options_, std::move(wiring.schemas), output_->earlier(), log_),
      admission_(options_, catalog_, handover_, log_,
                 [this] {
                   if (options_.on_loss == OnLoss::stop) stop();
                 }),
      monitor_(options_, catalog_, handover_, log_, std::move(wiring.patterns)),
      ingest_(record::resume(std::move(wiring.sources), output_->publishers()), admission_, handover_, log_,
              gate_.enter(), [this](const Error& error) {
                handover_.fail(error);
                stop();
              }) {}

void Session::start() {
  output_->announce();
  monitor_.start();
  for (const std::string& spot : blind_spots_) log_(LogLevel::info, spot);
  output_->declare(catalog_.declare(Catalog::Moment::start));
  ingest_.start();
  writer_ = os::start_thread("reel-writer", [this] {
    output_->run([this] {
      monitor_.finish();
      catalog_.review(stopped_.load() - started_);
      output_->declare(catalog_.declare(Catalog::Moment::close));
    });
  });
  supervisor_ = os::start_thread("reel-control", [this] { supervise(); });
  monitoring_ = os::start_thread("reel-monitor", [this] { monitor(); });
}

Session::~Session() {
  stop();
  ingest_.stop();  // In case start() failed before there was a supervisor.
}

void Session::stop() noexcept {
  if (gate_.closed()) return;
  stopped_.store(os::Clock::now());
  gate_.close();
  handover_.changed().notify();
}

Admission Session::try_append(std::string_view channel, ByteView payload) {
  const auto [topic, type] = shm::split_channel(channel);
  shm::check_name("topic", topic);
  if (!type.empty()) shm::check_name("type", type);
  const async::Gate::Pass pass = gate_.enter();
  if (!pass) return Admission::stopped;
  return admission_.append({.topic = topic, .type = type, .payload = payload, .time = os::Clock::now()});
}

bool Session::may_append(std::size_t payload_bytes) {
  return gate_.closed() || handover_.has_room(AdmissionControl::charge(payload_bytes), Producer::append);
}

void Session::check_in_time(os::Time given) const {
  if (gate_.closed() && given >= stopped_.load()) throw stopped_error();
}

void Session::give(RunEvent event, os::Time given) {
  check_in_time(given);
  if (!handover_.give(event, given)) return;
  ingest_.wake();
  log_(LogLevel::info, os::printable(event.kind == event_kind::mark ? "mark: " + event.text : event.text));
}

void Session::mark(std::string_view text, os::Time given) {
  if (text.size() > text_bytes_max) throw Error(Errc::too_large, "the text of a mark is over 4 KiB; shorten it");
  give({.kind = event_kind::mark, .text = std::string(text)}, given);
}

std::shared_ptr<PartOrder> Session::order_part(os::Time given) {
  check_in_time(given);
  std::shared_ptr<PartOrder> order =
      handover_.give({.time = given, .is_snapshot = options_.snapshot.has_value(), .alarms = admission_.alarms()});
  ingest_.wake();
  return order;
}

std::shared_ptr<PartOrder> Session::split(os::Time given) {
  if (!options_.snapshot) return order_part(given);
  throw Error(Errc::invalid_argument, "a black box has no file to split; ask it for a snapshot");
}

std::shared_ptr<PartOrder> Session::snapshot(os::Time given) {
  if (options_.snapshot) return order_part(given);
  throw Error(Errc::invalid_argument,
              "this recorder is no black box, and writes everything anyway; mark the place or split the file");
}

RecorderStatus Session::status() {
  RecorderStatus status = handover_.status();
  status.alarms = admission_.alarms();
  monitor_.complete(status);
  status.paused = handover_.pauses().length(os::Clock::now()).has_value();
  status.stopping = gate_.closed();
  return status;
}

// Not on the supervisor's thread, which no callback may hold up.
void Session::monitor() {
  while (!wait_until(os::Clock::now() + Monitor::interval, [this] { return gate_.closed(); })) {
    if (const async::Gate::Pass pass = gate_.enter()) monitor_.look(ingest_.heard_until());
  }
}

bool Session::wait_until(os::Time deadline, const std::function<bool()>& condition) {
  os::Doorbell bell;
  const async::Signal::Listener listener(handover_.changed(), [&] {
    if (condition()) bell.kick();
  });
  for (;;) {
    const std::uint32_t token = bell.arm();
    if (condition()) return true;
    if (os::Clock::now() >= deadline) return false;
    bell.sleep(token, deadline);
  }
}

// On a thread of its own, because each of the others can be what is stuck.
void Session::supervise() {
  wait_until(os::deadline_after(options_.duration.value_or(os::Duration::max())), [this] { return gate_.closed(); });
  stop();
  ingest_.stop();
  drain();
  admission_.stop_encoders();
}

void Session::drain() {
  const DrainPlan plan(os::Clock::now(), options_.drain_timeout, graces_);
  const auto finished = [this] { return handover_.progress().finished; };
  std::uint64_t committed = handover_.progress().committed;
  for (os::Time stuck_since = os::Clock::now();
       !wait_until(std::min(plan.deadline(), os::Clock::now() + os::tick), finished);) {
    const Handover::Progress progress = handover_.progress();
    const bool moved = std::exchange(committed, progress.committed) != progress.committed;
    const os::Time now = os::Clock::now();
    if (moved || progress.encoding == nullptr || progress.rows_abandoned) stuck_since = now;
    if (now >= plan.abandon_encoders(stuck_since, handover_.budget().used())) break;
  }
  if (finished()) return;

  handover_.fail(timeout_error());
  handover_.abandon_encoders();
  admission_.stop_encoders();
  if (wait_until(plan.abandon_rows(), finished)) return;
  handover_.abandon_rows(cause::drain_timeout);
  if (!wait_until(plan.abandon_sources(), [this] { return handover_.progress().sealed; })) {
    handover_.note_unknown_loss(cause::drain_timeout);
    handover_.seal();
  }
  if (!wait_until(plan.abandon_writer(), finished)) handover_.abandon_writer();
}

Error Session::timeout_error() const {
  const Handover::Progress progress = handover_.progress();
  std::string why = "the disk has not taken the backlog; allow more time, or use a faster disk";
  if (output_->locked_out()) {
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
                                           os::format_duration(options_.drain_timeout), why)};
}

std::optional<Error> Session::shortfall() const {
  if (std::optional<Error> failure = handover_.failure()) return failure;
  const Report report = handover_.status().report;
  if (report.causes.empty()) return std::nullopt;
  std::string causes;
  for (const auto& [cause, count] : report.causes) {
    causes +=
        fmt::format("{}{} {}", causes.empty() ? "" : ", ", cause, count > 0 ? std::to_string(count) : "uncounted");
  }
  return Error(
      Errc::messages_lost,
      fmt::format("the recording is incomplete: {}{} messages lost and {} set aside ({}); `reel info` shows where",
                  report.loss_exact ? "" : "at least ", report.lost, report.set_aside, causes));
}

}  // namespace reel::record
