#include "os/error.hpp"
#include "record/session.hpp"
#include "record/settings.hpp"
#include "shm/interest.hpp"

namespace reel::record {

Admission Session::try_append(std::string_view channel, ByteView payload) {
  const auto [topic, type] = shm::split_channel(channel);
  shm::check_name("topic", topic);
  if (!type.empty()) shm::check_name("type", type);
  const async::Gate::Pass pass = handover_.state.enter();
  if (!pass) return Admission::stopped;
  return admission_.append({.topic = topic, .type = type, .payload = payload, .time = os::Clock::now()});
}

bool Session::may_append(std::size_t payload_bytes) {
  return handover_.state.stopping() ||
         handover_.queue.has_room(AdmissionControl::charge(payload_bytes), Producer::append);
}

void Session::give(RunEvent event, os::Time given) {
  if (!handover_.commands.give(event, given)) return;
  log_(LogLevel::info, os::printable(event.kind == event_kind::mark ? "mark: " + event.text : event.text));
}

void Session::mark(std::string_view text, os::Time given) {
  if (text.size() > text_bytes_max) throw Error(Errc::too_large, "the text of a mark is over 4 KiB; shorten it");
  give({.kind = event_kind::mark, .text = std::string(text)}, given);
}

std::shared_ptr<PartOrder> Session::order_part(os::Time given) {
  return handover_.commands.give(
      {.time = given, .is_snapshot = options_.snapshot.has_value(), .alarms = admission_.alarms()});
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
  RecorderStatus status = handover_.board.status();
  status.alarms = admission_.alarms();
  monitor_.complete(status);
  status.paused = handover_.commands.pauses().length(os::Clock::now()).has_value();
  status.stopping = handover_.state.stopping();
  return status;
}

}  // namespace reel::record
