#include "record/admit/admission.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include "msg/tf/tf_tree.hpp"
#include "os/causes.hpp"
#include "os/error.hpp"
#include "record/admit/resume.hpp"
#include "record/admit/schema_check.hpp"
#include "store/format/event_kinds.hpp"

namespace reel::record {
namespace {

std::optional<store::Origin> to_store(const std::optional<transport::Origin>& origin) {
  return origin ? std::optional(store::Origin{origin->publisher, origin->sequence}) : std::nullopt;
}

Entry describe(const Stream* stream, const transport::Sample& sample) {
  const os::Time now = os::Clock::now();
  return {.stream = stream,
          .reception_ts = wall_time_of(sample.time, now),
          .origin = to_store(sample.origin),
          .envelope = sample.envelope,
          .published = std::min(sample.time, now),
          .latched = sample.latched};
}

bool is_static_tf(const Stream& stream) {
  return stream.type.is_tf() && msg::hold_of(stream.stored.topic, false) == msg::Hold::for_ever;
}

std::string_view advice(std::string_view cause, const Stream* stream) {
  static const std::map<std::string_view, std::string_view> for_ros2{
      {cause::no_memory, "; this host is out of memory, so free some"},
      {cause::sequence_gap,
       "; they were dropped on the way, or left the publisher's history before it could send them again, so check the "
       "network and `reel doctor`, or give the publisher a reliable QoS with more depth"}};
  if (stream != nullptr && stream->announced && for_ros2.contains(cause)) return for_ros2.at(cause);
  static const std::map<std::string_view, std::string_view> by_cause{
      {cause::queue_overflow, "; the recorder fell behind, so give it more memory, larger queues or a faster disk"},
      {cause::no_memory, "; enlarge /dev/shm"},
      {cause::publisher_died, "; its publisher was killed while sending"},
      {cause::recorder_down,
       "; they were published between the end of the last run, which was cut short, and this one"},
      {cause::too_large, "; a message must fit the recorder's memory budget, so raise that"},
      {cause::sequence_gap,
       "; they never reached this host's socket, so check the network and the sender's own buffers"},
      {cause::socket_overflow,
       "; the socket's buffer was full, so raise it and net.core.rmem_max, or record fewer topics"},
      {cause::incomplete, "; fragments went missing, so check the network, or raise the receive buffer"},
      {cause::stream_limit, "; there are too many topics, so name the ones to record"}};
  const auto found = by_cause.find(cause);
  return found != by_cause.end() ? found->second : "";
}

}  // namespace

AdmissionControl::AdmissionControl(const RecorderOptions& options, Catalog& catalog, Handover& handover, Log& log)
    : catalog_(catalog),
      handover_(handover),
      log_(log),
      stops_on_loss_(options.on_loss == OnLoss::stop),
      arena_(std::min<std::size_t>(options.memory_bytes / 8, 64 * os::mib), Arena::usual_idle_max,
             BatchLimits::of(options.storage, options.memory_bytes).plenty),
      pool_("reel-encoder", options.encoder_threads) {
  const auto has_function = [](const auto& entry) { return std::holds_alternative<pose::Function>(entry.second.pose); };
  if (std::ranges::any_of(options.streams, has_function)) function_thread_.emplace("reel-poses", 1);
}

const Stream* AdmissionControl::stream_of(const transport::Sample& sample) {
  const auto [stream, replaced] = catalog_.find({sample.topic, sample.type}, sample.payload, sample.description);
  if (replaced != nullptr) handover_.queue.release_held(*replaced, *stream);
  return stream;
}

Admission AdmissionControl::append(const transport::Sample& sample) {
  const Stream* stream = stream_of(sample);
  if (stream != nullptr) return hear(*stream, sample, Producer::append);
  throw Error(Errc::limit_exceeded, fmt::format("a recording holds at most {} streams; use fewer topics", streams_max));
}

bool AdmissionControl::receive(const transport::Sample& sample) {
  const Stream* stream = stream_of(sample);
  const Admission admission = stream != nullptr ? hear(*stream, sample, Producer::source) : Admission::too_large;
  if (admission == Admission::full) return handover_.queue.write_off(describe(stream, sample));
  if (admission != Admission::too_large) return true;
  Entry loss = describe(stream, sample);
  loss.loss_cause = stream != nullptr ? cause::too_large : cause::stream_limit;
  loss.loss_count = 1;
  return lose(std::move(loss));
}

bool AdmissionControl::receive(const transport::Gap& gap, os::Time time) {
  time = gap.time.value_or(time);
  const Stream* stream =
      gap.topic.empty() ? nullptr : catalog_.find({gap.topic, gap.type}, std::nullopt, gap.description.get()).stream;
  const Pulse::Reading pulse = stream != nullptr ? stream->pulse->read() : Pulse::Reading{};
  const bool follows_last = pulse.count > 0 && gap.first && gap.first->publisher == pulse.publisher;
  const os::Time now = os::Clock::now();
  // A queue that overflows during a pause drops only what nobody wants.
  const bool is_unwanted = follows_last && !pulse.latched && handover_.commands.pauses().covers(pulse.last, now);
  if (!is_unwanted && !lose({.stream = stream,
                             .reception_ts = wall_time_of(time, now),
                             .origin = to_store(gap.first),
                             .loss_cause = gap.cause,
                             .loss_count = gap.count,
                             .published = std::min(time, now)})) {
    return false;
  }
  // Its publisher has been neither silent nor slow.
  if (pulse.count > 0) stream->pulse->beat(now, pulse.latched, is_unwanted ? pulse.publisher : 0, gap.count);
  return true;
}

void AdmissionControl::receive(const transport::Alarm& alarm) {
  const std::string text = os::printable(alarm.text);
  {
    const os::Lock lock(alarms_mutex_);
    const bool is_news = alarm.over ? alarms_.erase(alarm.key) > 0 : alarms_.insert_or_assign(alarm.key, text).second;
    if (!is_news) return;
  }
  alarm.over ? log_(LogLevel::info, text) : log_(LogLevel::error, "alarm: " + text);
  std::ignore =
      handover_.commands.note({.kind = alarm.over ? event_kind::alarm_cleared : event_kind::alarm, .text = text});
}

std::vector<std::string> AdmissionControl::alarms() const {
  const os::Lock lock(alarms_mutex_);
  const auto texts = std::views::values(alarms_);
  return {texts.begin(), texts.end()};
}

Admission AdmissionControl::hear(const Stream& stream, const transport::Sample& sample, Producer producer) {
  // A latched message or a static transform still holds after the pause, and will not come again.
  const Admission admission =
      !sample.latched && handover_.commands.pauses().covers(sample.time) && !is_static_tf(stream)
          ? Admission::paused
          : admit(stream, sample, producer);
  if (admission != Admission::full) {  // Else it is offered again.
    stream.pulse->beat(sample.time, sample.latched, sample.origin ? sample.origin->publisher : 0);
  }
  return admission;
}

Admission AdmissionControl::admit(const Stream& stream, const transport::Sample& sample, Producer producer) {
  const std::size_t bytes = charge(sample.payload.size());
  if (bytes > std::min<std::uint64_t>(handover_.queue.budget().limit(), store::payload_bytes_max))
    return Admission::too_large;
  Charge room = handover_.queue.take_room(bytes, producer);
  if (!room) return Admission::full;
  // Copying frees the publisher's slot at once, so that it is the budget, not the queue, that rides out a stall.
  const auto entry = arena_.make(describe(&stream, sample));
  inspect(*entry, sample.payload, arena_);
  const codec::Effort effort = stream.pause ? handover_.throttle.effort(os::Clock::now()) : codec::Effort::usual;
  take_in(*entry, sample.payload, arena_, effort);
  room.resize(std::max(bytes, footprint(*entry)));
  entry->charge = std::move(room);
  check_against_schema(stream, sample.payload, log_);
  if (const auto* function = std::get_if<pose::Function>(stream.pose); function != nullptr && stream.store) {
    return push_for_function(entry, *function, producer) ? Admission::accepted : Admission::stopped;
  }
  const bool ready = entry->ready();
  if (!handover_.queue.push(entry, producer)) return Admission::stopped;
  ready ? count_effort(stream, effort) : post_encoding(entry);
  return Admission::accepted;
}

bool AdmissionControl::push_for_function(const std::shared_ptr<Entry>& entry, const pose::Function& function,
                                         Producer producer) {
  const os::Lock lock(function_order_);
  if (!handover_.queue.push(entry, producer)) return false;
  function_thread_->post([this, entry, &function] {
    if (encoders_stop_.stop_requested()) return;
    post_encoding(entry, std::make_shared<const FunctionResult>(call(function, *entry)));
  });
  return true;
}

void AdmissionControl::post_encoding(const std::shared_ptr<Entry>& entry,
                                     std::shared_ptr<const FunctionResult> function) {
  if (entry->stream->pause) handover_.throttle.enqueue(os::Clock::now(), entry->raw.bytes.size());
  pool_.post([this, entry, function = std::move(function)] { encode_in_pool(*entry, function); });
}

void AdmissionControl::count_effort(const Stream& stream, codec::Effort effort) {
  if (!stream.pause || !stream.store) return;
  std::optional<RunEvent> event = handover_.throttle.count(os::Clock::now(), stream.built_in->traits(), effort);
  if (!event) return;
  log_(LogLevel::info, event->text);
  std::ignore = handover_.commands.note(std::move(*event));
}

void AdmissionControl::encode_in_pool(Entry& entry, std::shared_ptr<const FunctionResult> function) {
  const codec::Effort effort =
      entry.stream->pause ? handover_.throttle.dequeue(os::Clock::now()) : codec::Effort::usual;
  if (encoders_stop_.stop_requested()) return;
  count_effort(*entry.stream, effort);
  Encoding encoding = encode(entry, entry.raw.bytes, encoders_stop_.get_token(), effort);
  if (encoders_stop_.stop_requested()) return;  // The codec may have returned anything.
  encoding.function = std::move(function);
  const bool rejected = encoding.rows.empty();
  const std::string reason = encoding.reason;
  if (!handover_.queue.finish_encoding(entry, std::move(encoding)) || !rejected) return;
  if (stops_on_loss_) handover_.state.stop();
  const store::Stream& stored = entry.stream->stored;
  if (!log_.due("set aside " + stored.name)) return;
  log_(LogLevel::error, fmt::format("{}: a message was set aside unencoded, because codec {} failed: {}", stored.name,
                                    os::printable(stored.codec), os::printable(reason)));
}

bool AdmissionControl::lose(Entry loss) {
  const std::string name = loss.stream != nullptr ? loss.stream->stored.name : "an unknown stream";
  if (log_.due(loss.loss_cause + " " + name)) {
    const std::string how_many = loss.loss_count > 0 ? fmt::format("lost {}", loss.loss_count) : "may have lost some";
    log_(loss.is_clue() ? LogLevel::warning : LogLevel::error,
         fmt::format("{}: {} messages ({}){}", name, how_many, loss.loss_cause, advice(loss.loss_cause, loss.stream)));
  }
  if (loss.is_clue()) return true;  // The file was never to have them.
  // Stopping for what an earlier run missed would undo every restart.
  if (stops_on_loss_ && loss.loss_cause != cause::recorder_down) handover_.state.stop();
  if (loss.stream != nullptr && loss.stream->provisional) {
    handover_.queue.hold(std::move(loss));
    return true;
  }
  loss.charge = handover_.queue.take_room(charge(0), Producer::source);
  if (!loss.charge) return handover_.queue.write_off(loss);
  // Refused only once shutdown has given up on this source, and has said so in the ledger.
  std::ignore = handover_.queue.push(std::make_shared<Entry>(std::move(loss)), Producer::source);
  return true;
}

}  // namespace reel::record
