#include "transport/ros2/rmw_zenoh/merger.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace reel::transport::rmw_zenoh {
namespace {

std::size_t charge_of(const Arrival& arrival) { return arrival.payload.size() + 256; }

}  // namespace

void Merger::take(const Channel& channel, Arrival arrival, Via via, bool twice, os::Time now) {
  const auto [id, sequence] = *arrival.numbering;
  if (publishers_.size() >= Inbox::publishers_max && !publishers_.contains(id)) {
    release(os::Time::max());
    publishers_.clear();
  }
  Publisher& publisher = publishers_.try_emplace(id, Publisher{.channel = &channel}).first->second;
  if (sequence <= publisher.last) {
    if (arrival.envelope->publish_ns > publisher.newest_ns) {
      // No copy, then. A node whose session has a fixed id keeps its publishers' ids when it restarts.
      pass_held_through(publisher, std::numeric_limits<std::uint64_t>::max());
      publisher.last = 0;
      inbox_.forget(id);
    } else if (twice) {
      return;
    }
  }
  if (twice && via == Via::live && held_bytes_ + charge_of(arrival) <= held_bytes_max) {
    // Its copy comes by the other way after all that is older, and releases it.
    const std::size_t charge = charge_of(arrival);
    if (publisher.held.try_emplace(sequence, Held{std::move(arrival), now + patience}).second) held_bytes_ += charge;
    holding_.insert(&publisher);
    return;
  }
  const bool is_held = publisher.held.contains(sequence);
  pass_held_through(publisher, sequence);
  if (!is_held) pass(publisher, std::move(arrival));
}

void Merger::release(os::Time now) {
  for (Publisher* publisher : std::vector(holding_.begin(), holding_.end())) {
    while (!publisher->held.empty() && publisher->held.begin()->second.until <= now) pass_first_held(*publisher);
  }
}

os::Time Merger::deadline() const {
  os::Time first = os::Time::max();
  for (const Publisher* publisher : holding_) first = std::min(first, publisher->held.begin()->second.until);
  return first;
}

void Merger::pass(Publisher& publisher, Arrival arrival) {
  publisher.last = std::max(publisher.last, arrival.numbering->sequence);
  publisher.newest_ns = std::max(publisher.newest_ns, arrival.envelope->publish_ns);
  inbox_.push(*publisher.channel, std::move(arrival));
}

void Merger::pass_first_held(Publisher& publisher) {
  Arrival arrival = std::move(publisher.held.extract(publisher.held.begin()).mapped().arrival);
  held_bytes_ -= charge_of(arrival);
  if (publisher.held.empty()) holding_.erase(&publisher);
  pass(publisher, std::move(arrival));
}

void Merger::pass_held_through(Publisher& publisher, std::uint64_t sequence) {
  while (!publisher.held.empty() && publisher.held.begin()->first <= sequence) pass_first_held(publisher);
}

}  // namespace reel::transport::rmw_zenoh
