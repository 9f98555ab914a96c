#include "live/listener.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>
#include <variant>

#include <fmt/format.h>
#include <poll.h>

#include "cli/console.hpp"
#include "cli/stop_signal.hpp"
#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::cli {

Listener::Listener(const RecorderOptions& options, const std::string& pattern)
    : overrides_(options), has_overrides_(!options.ros2.qos.empty()) {
  shm::check_name("topic pattern", pattern);
  shm::Interest wanted = shm::Interest::of({pattern}, {.delivery = Delivery::queued});
  wanted.ignore_leading_slash = true;
  wanted.on_unwanted = [this](shm::TopicName name) {
    constexpr std::size_t others_max = 8;
    const os::Lock lock(mutex_);
    others_.emplace(name.topic);
    if (others_.size() > others_max) others_.erase(std::prev(others_.end()));
  };
  // Backwards, because a network can take seconds to connect, during which nobody would empty shared memory's queues.
  for (const transport::Entry& entry : std::views::reverse(transport::table())) {
    if (transport::listens_to(options, entry.id)) feeds_.push_back({&entry, entry.open_source(options, wanted)});
  }
  catch_stop_signals();
}

Heard Listener::next(os::Time deadline) {
  for (;;) {
    for (std::size_t asked = 0; asked < feeds_.size(); ++asked) {
      const Feed& feed = feeds_[turn_++ % feeds_.size()];
      transport::Event event = feed.source->poll();
      if (const auto* sample = std::get_if<transport::Sample>(&event);
          sample != nullptr && has_overrides_ && feed.entry->is_ros2)
        overrides_.note_recorded({sample->topic, sample->type}, {});
      if (!std::holds_alternative<std::monostate>(event)) return {feed.entry, std::move(event)};
    }
    if (closed_ || stop_requested() || os::Clock::now() >= deadline) return {};
    if (!std::ranges::all_of(feeds_, [](const Feed& feed) { return feed.source->prepare_wait(); })) continue;
    std::vector<pollfd> requests{{.fd = stop_descriptor(), .events = POLLIN}};
    for (const Feed& feed : feeds_) requests.push_back({.fd = feed.source->fd(), .events = POLLIN});
    if (poll_until(requests, deadline) < 0) throw os::system_error("cannot wait for messages");
  }
}

void Listener::close() {
  closed_ = true;
  for (const Feed& feed : feeds_) feed.source->close();
}

void Listener::log_idle_overrides() {
  for (const Feed& feed : feeds_) {
    for (const transport::Offer& offer : feed.source->offers()) overrides_.note_recorded({offer.topic, offer.type}, {});
  }
  for (const record::Unmet& idle : overrides_.unmet()) log(LogLevel::warning, idle.text);
}

std::set<std::string> Listener::other_topics() const {
  const os::Lock lock(mutex_);
  return others_;
}

std::string describe(const transport::Gap& gap) {
  const std::string topic = gap.topic.empty() ? "" : " of " + os::printable(gap.topic);
  if (gap.count == 0) return fmt::format("messages{} may have been lost ({})", topic, gap.cause);
  return fmt::format("lost {}{}{} ({})", os::format_count(gap.count, "message"),
                     topic.empty() ? " of unknown topics" : topic,
                     gap.first ? fmt::format(" from #{} on", gap.first->sequence) : "", gap.cause);
}

bool log_trouble(const transport::Event& event) {
  if (const auto* notice = std::get_if<transport::Notice>(&event)) {
    log(notice->error ? LogLevel::error : LogLevel::warning, notice->text);
    return notice->error;
  }
  const auto* alarm = std::get_if<transport::Alarm>(&event);
  if (alarm == nullptr) return false;
  if (!alarm->text.empty()) log(alarm->over ? LogLevel::info : LogLevel::error, alarm->text);
  return !alarm->over;
}

}  // namespace reel::cli
