#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/json.hpp"
#include "cli/stop_signal.hpp"
#include "config/text_file.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "reel/publisher.hpp"
#include "transport/shm/entry.hpp"

namespace reel::cli {
namespace {

static_assert(std::endian::native == std::endian::little, "the counter is copied into payloads as it is");

constexpr std::uint64_t default_size = 64;
/// Without --count, flat out would be a flood that never ends.
constexpr double default_rate_hz = 10;

struct Arguments {
  std::string topic;
  std::string type;
  std::optional<std::uint64_t> count;
  std::optional<double> rate_hz;
  std::optional<std::uint64_t> size;
  std::filesystem::path file;
  bool wait = false;
  std::uint64_t subscribers = 0;
  bool json = false;
};

/// Repeats a timed wait until it succeeds. False if a signal came first.
template <typename Wait>
bool until_stopped(Wait wait) {
  while (!stop_requested()) {
    if (wait(os::tick)) return true;
  }
  return false;
}

/// Returns how many messages it published. Each has its own place in the schedule, so delays do not add up.
std::uint64_t publish(const Arguments& arguments, Publisher& publisher, std::string& content, std::size_t size) {
  const double rate_hz = arguments.rate_hz.value_or(arguments.count ? 0 : default_rate_hz);
  const os::Time start = os::Clock::now();
  const auto due = [&](std::uint64_t index) {
    const std::chrono::duration<double> offset(std::min(static_cast<double>(index) / rate_hz, 1e9));
    return start + std::chrono::duration_cast<os::Duration>(offset);
  };
  std::uint64_t index = 0;
  for (; index != arguments.count && !stop_requested(); ++index) {
    if (rate_hz > 0 && !sleep_until(due(index))) break;
    if (arguments.wait && !until_stopped([&](os::Duration timeout) { return publisher.wait_for_room(timeout); })) break;
    if (arguments.file.empty()) std::memcpy(content.data(), &index, sizeof index);
    publisher.publish(os::bytes_of(content).first(size));
  }
  return index;
}

Exit pub(const Arguments& arguments) {
  if (arguments.size && !arguments.file.empty()) reject("give --size or --file, not both");
  std::string content = arguments.file.empty() ? "" : config::read_file(arguments.file);
  const std::size_t size = arguments.file.empty() ? arguments.size.value_or(default_size) : content.size();

  catch_stop_signals();
  Publisher publisher(arguments.topic, {.type = arguments.type, .message_bytes_max = std::max<std::size_t>(size, 1)});
  // Only now, so that an absurd size gets the publisher's explanation.
  content.resize(std::max(size, sizeof(std::uint64_t)));
  const auto subscribed = [&](os::Duration timeout) {
    return publisher.wait_for_subscribers(arguments.subscribers, timeout);
  };
  if (!subscribed(os::tick)) {
    log(LogLevel::info, fmt::format("waiting for {} to {} in {}", os::format_count(arguments.subscribers, "subscriber"),
                                    arguments.topic, transport::describe_domain()));
    until_stopped(subscribed);
  }
  if (!arguments.count && !stop_requested()) {
    log(LogLevel::info,
        fmt::format("publishing {} in {} until stopped", arguments.topic, transport::describe_domain()));
  }

  const os::Time start = os::Clock::now();
  const std::uint64_t published = publish(arguments, publisher, content, size);
  const os::Duration elapsed = os::Clock::now() - start;
  const bool cut_short = published < arguments.count.value_or(0);
  if (cut_short) log(LogLevel::error, fmt::format("stopped after {} of {} messages", published, *arguments.count));
  print_result(arguments.json
                   ? Json::line_of({{"topic", arguments.topic},
                                    {"published", published},
                                    {"bytes", published * size},
                                    {"duration_s", elapsed}})
                   : fmt::format("Published {} of {} on {} in {}.\n", os::format_count(published, "message"),
                                 os::format_size(size), os::printable(arguments.topic), os::format_duration(elapsed)));
  return cut_short ? Exit::failed : Exit::complete;
}

}  // namespace

Command pub_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "pub",
      .summary = "Publish numbered test messages, or a file, on a topic",
      .examples =
          "  reel pub /hello                                      10 a second, until Ctrl-C\n"
          "  reel pub /flood --count 100000 --size 1KiB --wait    as fast as the subscribers can take them\n"
          "  reel pub /imu --type sensor_msgs.Imu --file imu.bin --count 1 --subscribers 1",
      .options = {{"TOPIC", "", "The topic to publish on: /name or /name#type", store(arguments->topic), Occurs::once},
                  {"--type", "TYPE", "The message type, such as sensor_msgs.Imu (default: plain bytes)",
                   store(arguments->type)},
                  {"--count", "N", "How many messages to publish (default: until stopped)",
                   store(arguments->count, parse_count)},
                  {"--rate", "HZ", "Messages a second; 0 is as fast as possible (default: 0 with --count, else 10)",
                   store(arguments->rate_hz, parse_number)},
                  {"--size", "SIZE",
                   "Size of each payload, which starts with a little-endian 64-bit counter (default 64)",
                   store(arguments->size, os::parse_size)},
                  {"--file", "FILE", "Send this file as each payload, in place of the counter", store(arguments->file)},
                  {"--wait", "", "Wait for room in the subscribers' queues, so that they lose nothing",
                   enable(arguments->wait)},
                  {"--subscribers", "N", "Wait for this many subscribers before the first message",
                   store(arguments->subscribers, parse_count)},
                  json_option(arguments->json)},
      .run = [arguments] { return pub(*arguments); },
  };
}

}  // namespace reel::cli
