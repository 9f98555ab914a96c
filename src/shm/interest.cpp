#include "shm/interest.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "os/text.hpp"
#include "shm/files/layout.hpp"

namespace reel::shm {
namespace {

template <class Record>
void append(Bytes& bytes, const Record& record) {
  const auto view = std::as_bytes(std::span(&record, 1));
  bytes.insert(bytes.end(), view.begin(), view.end());
}

template <class Record>
bool read_records(int fd, std::span<Record> records, std::uint64_t offset) {
  return os::read_at(fd, std::as_writable_bytes(records), offset) == records.size_bytes();
}

}  // namespace

void check_name(std::string_view kind, std::string_view name) {
  if (name.empty() || name.find('\0') != std::string_view::npos) {
    throw Error(Errc::invalid_argument,
                fmt::format("the {} '{}' is empty or holds a NUL; give it a name", kind, os::printable(name)));
  }
  if (name.size() > name_bytes_max) {
    throw Error(Errc::limit_exceeded, fmt::format("the {} '{}...' has {} bytes; shorten it to {}", kind,
                                                  os::printable(name.substr(0, 40)), name.size(), name_bytes_max));
  }
}

void check_message_size(std::uint64_t bytes) {
  if (bytes <= message_bytes_limit) return;
  throw Error(Errc::limit_exceeded, fmt::format("messages of {} bytes pass the limit of {}; split them", bytes,
                                                os::format_size(message_bytes_limit)));
}

Interest Interest::of(const std::vector<std::string>& patterns, const SubscriberOptions& options) {
  if (patterns.empty()) throw Error(Errc::invalid_argument, "a subscriber needs a topic; use '*' for all of them");
  if (options.queue_messages == 0 || options.queue_bytes == 0) {
    throw Error(Errc::invalid_argument, "a queue of size 0 can hold nothing; raise queue_messages and queue_bytes");
  }
  Interest interest{.delivery = options.delivery, .type = options.type};
  for (const std::string& pattern : patterns) {
    interest.rules.push_back({pattern, options.queue_messages, options.queue_bytes});
  }
  return interest;
}

const Rule* Interest::match(TopicName name) const {
  const auto trim = [&](std::string_view text) {
    return std::string(ignore_leading_slash ? os::without_slash(text) : text);
  };
  const std::string topic = trim(name.topic);
  const std::string channel = topic + '#' + std::string(name.type);
  const Rule* sizing = nullptr;
  for (const Rule& rule : rules) {
    const std::string pattern = trim(rule.pattern);
    const std::string& subject = pattern.find('#') == std::string::npos ? topic : channel;
    // The untrimmed topic too, so that `*/imu` finds `/imu`.
    if (pattern == topic || pattern == subject || ::fnmatch(pattern.c_str(), subject.c_str(), 0) == 0 ||
        ::fnmatch(rule.pattern.c_str(), std::string(name.topic).c_str(), 0) == 0) {
      if (sizing == nullptr) sizing = &rule;
      if (rule.only_sizes) continue;
      if (rule.queue_messages > 0) return sizing;
      break;
    }
  }
  if (on_unwanted) on_unwanted(name);
  return nullptr;
}

Bytes Interest::encode() const {
  if (rules.size() > rules_max) {
    throw Error(Errc::limit_exceeded,
                fmt::format("{} topic patterns are more than the {} allowed; use globs", rules.size(), rules_max));
  }
  if (!type.empty()) check_name("type", type);
  Bytes bytes;
  append(bytes, InterestRecord{.rule_count = static_cast<std::uint32_t>(rules.size()),
                               .queued = delivery == Delivery::queued,
                               .elastic = elastic,
                               .ignore_leading_slash = ignore_leading_slash,
                               .type = Name(type)});
  for (const Rule& rule : rules) {
    check_name("topic pattern", rule.pattern);
    const auto messages = static_cast<std::uint32_t>(std::min<std::uint64_t>(rule.queue_messages, queue_depth_max));
    append(bytes, RuleRecord{messages, rule.only_sizes, rule.chosen, rule.queue_bytes, Name(rule.pattern)});
  }
  return bytes;
}

std::optional<Interest> Interest::read(int fd, std::uint64_t offset) {
  InterestRecord record;
  if (!read_records(fd, std::span(&record, 1), offset) || record.rule_count > rules_max) return std::nullopt;
  std::vector<RuleRecord> rules(record.rule_count);
  if (!read_records(fd, std::span(rules), offset + sizeof record)) return std::nullopt;

  Interest interest{.delivery = record.queued != 0 ? Delivery::queued : Delivery::latest,
                    .elastic = record.elastic != 0,
                    .ignore_leading_slash = record.ignore_leading_slash != 0,
                    .type = record.type.str()};
  for (const RuleRecord& rule : rules)
    interest.rules.push_back(
        {rule.pattern.str(), rule.queue_messages, rule.queue_bytes, rule.only_sizes != 0, rule.chosen != 0});
  return interest;
}

}  // namespace reel::shm
