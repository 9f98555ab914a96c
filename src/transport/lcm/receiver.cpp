#include "transport/lcm/receiver.hpp"

#include <algorithm>
#include <cassert>

#include <fmt/format.h>

#include "msg/lcm/wire.hpp"
#include "os/causes.hpp"

namespace reel::transport::lcm {
namespace {

using Place = Numbering::Place;

/// A message that was under way when we joined has ended by then, even on a slow link.
constexpr std::chrono::seconds joining{2};
/// How long the late fragments of an abandoned message are known as such.
constexpr std::chrono::seconds abandoned_memory{60};

shm::TopicName name_of(std::string_view channel) {
  const shm::TopicName name = shm::split_channel(channel);
  return name.topic.empty() ? shm::TopicName{channel, {}} : name;
}

Sample sample_of(std::string_view channel, ByteView payload, os::Time time) {
  const shm::TopicName name = name_of(channel);
  return {.topic = name.topic, .type = name.type, .payload = payload, .time = time};
}

}  // namespace

void Receiver::Overflow::note(std::uint64_t total, os::Time last_arrival, os::Time now) {
  if (total <= drops) return;
  unexplained_max += total - drops;
  unexplained_min += total - drops;
  drops = total;
  noticed = now;
  happened = last_arrival;
}

void Receiver::Overflow::explain(std::uint64_t fewest, std::uint64_t most) {
  unexplained_max -= std::min(unexplained_max, fewest);
  unexplained_min -= std::min(unexplained_min, most);
}

Receiver::Receiver(Wanted wanted, os::Time joined, Limits limits)
    : wanted_(std::move(wanted)), limits_(limits), joined_(joined) {}

std::optional<Sample> Receiver::receive(const Arrival& arrival) {
  now_ = arrival.time;
  overflow_.note(arrival.drops, std::exchange(last_arrival_, now_), now_);
  // By arrival time, so that a backlog makes nothing overdue.
  if (now_ - expired_ >= os::tick) expire(now_ - patience);
  const std::optional<Fragment> fragment = parse(arrival.bytes);
  if (!fragment) {
    if (!std::exchange(heard_garbage_, true)) {
      events_.emplace_back(
          Notice{"ignoring datagrams that are not valid LCM; check what else uses its group and port"});
    }
    return std::nullopt;
  }
  const std::optional<Id> id = arrival.shared ? tell_apart(arrival.sender, *fragment) : Id{arrival.sender};
  if (!id) return std::nullopt;
  Sender& sender = sender_of(*id, arrival);
  if (arrival.shared && fragment->index == 0) note_channel(sender, fragment->channel);
  std::optional<Sample> sample = accept(*id, sender, arrival, *fragment);
  sender.drops = arrival.drops;
  return sample;
}

void Receiver::forget_idlest(std::ranges::subrange<Senders::iterator> among) {
  const auto idlest = std::ranges::min_element(
      among, {}, [](const auto& entry) { return std::pair(entry.second.sent_wanted, entry.second.heard); });
  abandon_all_of(idlest->first);
  idlest->second.numbering.expire(os::Time::max());
  report(idlest->second);
  senders_.erase(idlest);
}

Receiver::Sender& Receiver::sender_of(Id id, const Arrival& arrival) {
  if (senders_.size() >= limits_.senders && !senders_.contains(id)) forget_idlest({senders_.begin(), senders_.end()});
  const auto [found, is_new] = senders_.try_emplace(id);
  // What a newcomer sent during an overflow may have been dropped too.
  if (is_new) found->second.drops = overflow_.noticed ? 0 : arrival.drops;
  found->second.heard = now_;
  return found->second;
}

std::optional<Sample> Receiver::accept(Id id, Sender& sender, const Arrival& arrival, const Fragment& fragment) {
  const Partials::key_type key(id, fragment.sequence);
  auto found = fragment.whole() ? partials_.end() : partials_.find(key);
  if (found == partials_.end()) {
    if (sender.recent.holds(fragment, now_)) return std::nullopt;
    const Place place = begin_message(id, sender, arrival, fragment);
    if (fragment.whole()) {
      sender.recent.remember({fragment.sequence, fragment.message_bytes, Recent::digest(fragment), now_ + patience});
      if (!wants(sender, fragment.channel)) return std::nullopt;
      return sample_of(fragment.channel, fragment.data, now_);
    }
    Partial partial{Assembly(fragment, std::exchange(message_, {})), place, now_, sender.drops};
    held_bytes_ += partial.assembly.held_bytes();
    found = partials_.emplace(key, std::move(partial)).first;
  }
  if (arrival.shared) guard_against_mixing(id, found->second, fragment);
  return assemble(sender, found, fragment);
}

Place Receiver::begin_message(Id id, Sender& sender, const Arrival& arrival, const Fragment& fragment) {
  sender.fragments_min = std::min(sender.fragments_min, fragment.count);
  sender.fragments_max = std::max(sender.fragments_max, fragment.count);
  fragments_max_ = std::max(fragments_max_, fragment.count);
  const std::uint64_t dropped = arrival.drops - std::min(arrival.drops, sender.drops);
  const auto [place, skipped] =
      sender.numbering.note(fragment.sequence, now_, dropped > 0 ? std::optional(overflow_.happened) : std::nullopt);
  overflow_.explain(std::min(dropped, std::uint64_t{skipped} * sender.fragments_min),
                    std::min(dropped, std::uint64_t{skipped} * sender.fragments_max));
  if (place == Place::first) sender.began_in_overflow = dropped > 0 && fragment.sequence > 0;
  if (place == Place::restarted) {
    abandon_all_of(id);
    sender.recent = {};
  }
  return place;
}

bool Receiver::wants(Sender& sender, std::string_view channel) {
  if (channel == msg::lcm_self_test_channel) return false;  // Any sender may send it, so it says nothing of this one.
  auto found = verdicts_.find(channel);
  if (found == verdicts_.end()) {
    if (verdicts_.size() >= limits_.channels) verdicts_.clear();
    found = verdicts_.emplace(channel, wanted_(name_of(channel))).first;
  }
  (found->second ? sender.sent_wanted : sender.sent_unwanted) = true;
  heard_unwanted_ = heard_unwanted_ || !found->second;
  return found->second;
}

std::optional<Sample> Receiver::assemble(Sender& sender, Partials::iterator found, const Fragment& fragment) {
  Partial& partial = found->second;
  held_bytes_ -= partial.assembly.held_bytes();
  if (partial.assembly.add(fragment)) {
    partial.progressed = now_;
    partial.senders_next = sender.numbering.next();
    if (fragment.index + 1 == fragment.count) partial.tail = Recent::digest(fragment);
    if (fragment.index == 0) {
      partial.channel = fragment.channel;
      partial.digest = Recent::digest(fragment);
      partial.unwanted = !wants(sender, fragment.channel);
      if (partial.unwanted) partial.assembly.discard();
    }
  }
  const bool complete = partial.assembly.missing() == 0;
  std::optional<Bytes> message = complete && !partial.mixed ? partial.assembly.finish() : std::nullopt;
  held_bytes_ += partial.assembly.held_bytes();
  if (!complete) {
    while (partials_.size() > limits_.partial_messages || held_bytes_ > limits_.partial_bytes)
      abandon(std::ranges::min_element(partials_, {}, [](const auto& entry) { return entry.second.progressed; }));
    return std::nullopt;
  }
  if (!message && !partial.unwanted) {
    abandon(found);
    return std::nullopt;
  }
  sender.recent.remember({fragment.sequence, partial.assembly.message_bytes(), partial.digest, now_ + patience, false,
                          message ? partial.tail : 0});
  channel_ = partial.channel;
  erase(found);
  if (!message) return std::nullopt;
  message_ = std::move(*message);
  return sample_of(channel_, message_, now_);
}

Receiver::Partials::iterator Receiver::abandon(Partials::iterator found) {
  const auto& [key, partial] = *found;
  Sender& sender = senders_.at(key.first);
  sender.recent.remember({key.second, partial.assembly.message_bytes(), partial.digest, now_ + abandoned_memory, true});
  const std::uint64_t dropped = std::min<std::uint64_t>(partial.assembly.missing(), overflow_.drops - partial.drops);
  overflow_.explain(dropped, dropped);
  const bool joined_midway = partial.place == Place::first && partial.began < joined_ + joining && dropped == 0 &&
                             partial.channel.empty() && partial.assembly.lacks_only_head() && !partial.mixed;
  if (partial.unwanted || partial.place == Place::stray || joined_midway) return erase(found);
  const std::string_view cause = dropped > 0 ? cause::socket_overflow : cause::incomplete;
  if (partial.channel.empty()) {
    sender.numbering.miss({cause, 1, partial.progressed});
    report(sender);
  } else {
    const shm::TopicName name = name_of(partial.channel);
    events_.emplace_back(Gap{.topic = std::string(name.topic),
                             .type = std::string(name.type),
                             .cause = std::string(cause),
                             .count = 1,
                             .time = partial.progressed});
  }
  return erase(found);
}

void Receiver::abandon_all_of(Id id) {
  for (auto it = partials_.lower_bound({id, 0}); it != partials_.end() && it->first.first == id;) {
    it = abandon(it);
  }
}

Receiver::Partials::iterator Receiver::erase(Partials::iterator found) {
  assert(held_bytes_ >= found->second.assembly.held_bytes());
  held_bytes_ -= found->second.assembly.held_bytes();
  return partials_.erase(found);
}

void Receiver::expire(os::Time cutoff) {
  expired_ = now_;
  for (auto it = partials_.begin(); it != partials_.end();) {
    it = it->second.progressed <= cutoff ? abandon(it) : std::next(it);
  }
  for (auto& [id, sender] : senders_) {
    sender.numbering.expire(cutoff);
    report(sender);
  }
  if (overflow_.noticed && *overflow_.noticed <= cutoff) judge_overflow();
}

void Receiver::report(Sender& sender) {
  if (sender.foreign()) return;  // Its count is kept, in case it turns out to send a wanted channel too.
  for (const auto& [cause, count, time] : sender.numbering.take_missed()) {
    events_.emplace_back(Gap{.cause = std::string(cause), .count = count, .time = time});
  }
}

void Receiver::judge_overflow() {
  bool any_foreign = false;
  bool any_in_doubt = false;
  bool foreign_in_doubt = false;
  for (auto& [id, sender] : senders_) {
    const bool in_doubt = std::exchange(sender.began_in_overflow, false) || sender.drops < overflow_.drops;
    any_foreign = any_foreign || sender.foreign();
    any_in_doubt = any_in_doubt || (in_doubt && !sender.foreign());
    foreign_in_doubt = foreign_in_doubt || (in_doubt && sender.foreign());
  }
  overflow_.noticed.reset();
  // Unwanted traffic is an excuse only if its gaps can cover the drops, or its sender has yet to show its gap.
  const bool excused = foreign_in_doubt || (any_foreign && overflow_.unexplained_min == 0);
  if (any_foreign) overflow_.unexplained_min = 0;
  // Without a count, since a sender's next message may yet give the exact one.
  if (std::exchange(overflow_.unexplained_max, 0) > 0 && (any_in_doubt || !excused)) {
    events_.emplace_back(Gap{.cause = cause::socket_overflow, .time = overflow_.happened});
  }
  events_.emplace_back(Notice{fmt::format(
      "LCM's socket has overflowed, dropping {} datagrams so far; enlarge its buffer with recv_buf_size in the LCM URL",
      overflow_.drops)});
}

void Receiver::advance(os::Time now, std::uint64_t drops) {
  now_ = now;
  overflow_.note(drops, last_arrival_, now);
  expire(now - patience);
}

void Receiver::finish(os::Time now, std::uint64_t drops) {
  advance(now, drops);
  for (auto it = partials_.begin(); it != partials_.end();) {
    const auto& [key, partial] = *it;
    const bool under_way = !partial.mixed && partial.assembly.lacks_only_tail() && partial.drops == overflow_.drops &&
                           partial.senders_next == senders_.at(key.first).numbering.next();
    it = under_way ? erase(it) : std::next(it);
  }
  expire(os::Time::max());
  // No sequence number will count these now. If all traffic is wanted, they were at least so many of its messages.
  const std::uint64_t messages = (std::exchange(overflow_.unexplained_min, 0) + fragments_max_ - 1) / fragments_max_;
  if (messages > 0 && !heard_unwanted_ && !senders_.empty()) {
    events_.emplace_back(Gap{.cause = cause::socket_overflow, .count = messages, .time = overflow_.happened});
  }
}

Event Receiver::take() {
  if (events_.empty()) return {};
  Event event = std::move(events_.front());
  events_.pop_front();
  return event;
}

bool Receiver::waiting() const {
  return !partials_.empty() || overflow_.noticed ||
         std::ranges::any_of(senders_, [](const auto& entry) { return entry.second.numbering.waiting(); });
}

}  // namespace reel::transport::lcm
