#include "record/health/wishes.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "record/settings.hpp"
#include "store/format/stream_names.hpp"
#include "transport/ros2/qos.hpp"
#include "transport/table.hpp"

namespace reel::record {
namespace {

/// Less is most likely a number of MiB or GiB without its unit.
constexpr std::uint64_t meant_bytes_min = 64 * os::kib;
/// An empty part takes over half of this.
constexpr std::uint64_t part_bytes_min = 256 * os::kib;

std::vector<Unmet> small_sizes(const RecorderOptions& options) {
  std::vector<Unmet> all;
  const auto judge = [&](std::string_view setting, std::optional<std::uint64_t> bytes, std::uint64_t least) {
    if (bytes.value_or(0) == 0 || bytes >= least) return;
    all.push_back({fmt::format(
        "{} is only {}, {}; a size without a unit is bytes, so write it like 512MiB", setting,
        os::format_count(bytes.value_or(0), "byte"),
        least == part_bytes_min ? "and even an empty part takes over 150 KiB" : "which is too small to be meant")});
  };
  judge("--split-size", options.split_bytes, part_bytes_min);
  judge("--keep", options.keep_bytes, part_bytes_min);
  judge("--memory", options.memory_bytes, meant_bytes_min);
  judge("--queue-size", options.queue_bytes, meant_bytes_min);
  judge("--min-free", options.min_free_bytes, meant_bytes_min);
  judge("lcm.receive_buffer", options.lcm.receive_buffer_bytes, meant_bytes_min);
  for (const auto& [key, stream] : options.streams) {
    judge(os::printable(key) + ": its queue_size", stream.queue_bytes, meant_bytes_min);
  }
  if (options.keep_bytes >= part_bytes_min && options.keep_bytes < options.split_bytes) {
    all.push_back({"--keep cannot be met, because it is less than one part; raise it, or lower --split-size"});
  }
  return all;
}

bool looks_like_regex(std::string_view text) {
  const std::string_view topic = shm::split_channel(text).topic;  // A type has dots of its own.
  const auto has = [&](std::string_view part) { return topic.find(part) != std::string_view::npos; };
  return topic.starts_with('^') || text.ends_with('$') ||
         std::ranges::any_of(std::array{".*", "+", "|", "(", "{", "\\d", "\\w"}, has);
}

bool matches(const std::string& pattern, shm::TopicName name) {
  return shm::Interest{.rules = {{pattern, 1}}, .ignore_leading_slash = true}.match(name) != nullptr;
}

}  // namespace

std::vector<Unmet> idle_settings(const RecorderOptions& options) {
  std::vector<Unmet> all = small_sizes(options);
  const RecorderOptions usual;
  if (options.keep_backups && options.on_existing != OnExisting::backup) {
    all.push_back({"--keep-backups has no effect, because only --on-existing backup makes backups; leave it out"});
  }
  if (options.snapshot && options.sync_interval != usual.sync_interval) {
    all.push_back({"--sync-interval has no effect, because a black box syncs each snapshot whole; leave it out"});
  }
  if (!options.snapshot && options.storage == Storage::exclusive && options.commit_interval != usual.commit_interval) {
    all.push_back({"commit_interval has no effect under exclusive storage; set sync_interval instead"});
  }

  const auto needs = [&](bool is_set, std::string_view setting, Transport needed) {
    if (!is_set || transport::listens_to(options, needed)) return;
    all.push_back({fmt::format("{0} no effect without --from {1}; listen to {1} too, or leave that out", setting,
                               transport::entry_of(needed).name)});
  };
  for (const transport::Entry& entry : transport::table()) {
    // Transports may share their settings, which then go by the name of the first.
    const auto shares = [&](const transport::Entry& other) { return other.has_settings == entry.has_settings; };
    if (entry.has_settings == nullptr || std::ranges::find_if(transport::table(), shares)->id != entry.id) continue;
    needs(entry.has_settings(options) && std::ranges::none_of(options.from, shares, transport::entry_of),
          fmt::format("the {} settings have", entry.name), entry.id);
  }
  needs(!options.ros2.qos.empty() && !hears_ros2(options), "--ros2-qos has", Transport::ros2);
  needs(options.queue_messages != usual.queue_messages, "--queue-messages has", Transport::shm);
  const bool has_queue = std::ranges::any_of(options.from, &transport::Entry::has_queue, transport::entry_of);
  needs(options.queue_bytes != usual.queue_bytes && !has_queue, "--queue-size has", Transport::shm);
  for (const auto& [key, stream] : options.streams) {
    needs(stream.queue_bytes || stream.queue_messages, os::printable(key) + ": the bounds of its queue have",
          Transport::shm);
    if (stream.store || !stream.codec) continue;
    all.push_back(
        {os::printable(key) + ": its codec has no effect, because it is not stored; leave one of the two out"});
  }
  return all;
}

std::string_view advice_on_name(std::string_view name, std::string_view otherwise) {
  if (!looks_like_regex(name) && name.find_first_of("*?[") == std::string_view::npos) return otherwise;
  return "it looks like a glob or a regex, but these settings take one exact name or topic";
}

Patterns::Patterns(const RecorderOptions& options) : ros2_(hears_ros2(options) ? options.ros2 : Ros2Options()) {
  for (const bool excludes : {false, true}) {
    for (const std::string& text : excludes ? options.exclude : options.include) {
      // The catalog names a stream whose own topic stays silent.
      const auto is_its_topic = [&](const auto& entry) { return entry.second.topic == text; };
      if (!excludes && std::ranges::any_of(options.streams, is_its_topic)) continue;
      const auto named = options.streams.find(text);
      idle_.push_back(
          {.text = text, .excludes = excludes, .meant = named != options.streams.end() ? named->second.topic : ""});
    }
  }
}

void Patterns::note_unwanted(shm::TopicName name) { note(name, store::plain_stream_name(name.topic), false); }

void Patterns::note(shm::TopicName name, std::string_view stream, bool wanted) {
  const os::Lock lock(mutex_);
  if (wanted) applied_.insert(transport::ros2::override_for(ros2_, name.topic));
  std::erase_if(idle_, [&](const Pattern& one) { return one.excludes != wanted && matches(one.text, name); });
  for (Pattern& pattern : idle_) {
    if (matches(pattern.text, name)) {
      pattern.only_excluded = !wanted;
    } else if (matches(pattern.text, {stream, name.type})) {
      pattern.meant = name.topic;
    }
  }
}

std::string Patterns::advice_on(const Pattern& pattern) {
  const std::string& text = pattern.text;
  if (pattern.only_excluded) return "all that it matches is excluded, so check the exclusions";
  if (!pattern.meant.empty()) {
    return fmt::format("it looks like a stream's name, but patterns match topics, such as {}",
                       os::printable(pattern.meant));
  }
  if (looks_like_regex(text)) return "it looks like a regex, but patterns are globs, such as '/camera/*'";
  if (text.find('/') == std::string::npos && shm::split_channel(text).topic.find('_') != std::string::npos) {
    return "if it is a stream's name, give the topic instead, such as /camera/color for camera_color";
  }
  return pattern.excludes ? "check its spelling" : "check its spelling, and the publisher";
}

std::vector<Unmet> Patterns::unmet() const {
  std::vector<Unmet> all;
  const os::Lock lock(mutex_);
  for (const Pattern& pattern : idle_) {
    const std::string subject =
        fmt::format("the {} '{}'", pattern.excludes ? "exclusion" : "pattern", os::printable(pattern.text));
    all.push_back({subject, fmt::format("{} has matched nothing; {}", subject, advice_on(pattern))});
  }
  for (const QosOverride& each : ros2_.qos) {
    if (applied_.contains(&each)) continue;
    all.push_back({fmt::format("the QoS override for '{}' has applied to no topic; {}", os::printable(each.pattern),
                               looks_like_regex(each.pattern)
                                   ? advice_on({.text = each.pattern})
                                   : "check its spelling, its publisher, and the overrides before it")});
  }
  return all;
}

}  // namespace reel::record
