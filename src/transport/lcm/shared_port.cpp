// Senders that use the bus's own port all have one address, and each has its own numbers. So a datagram is given to the
// sender whose numbers it continues. Two that stand at the same number may be swapped, which changes no count.

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "transport/lcm/receiver.hpp"

namespace reel::transport::lcm {
namespace {

/// Each datagram is compared with all of them.
constexpr std::size_t sharers_max = 64;
constexpr std::size_t channels_max = 256;
/// How far one sender may get with the numbers of another before that one is heard again.
constexpr std::uint32_t swapped_max = 64;

std::size_t hash_of(std::string_view channel) { return std::hash<std::string_view>()(channel); }

bool holds(const std::vector<std::size_t>& channels, std::size_t channel) {
  return std::ranges::find(channels, channel) != channels.end();
}

/// Whether `fragment` ends a message like the one that was stored, but not that one.
bool is_second_tail(const Recent::Message& stored, const Fragment& fragment) {
  return stored.tail != 0 && fragment.index != 0 && fragment.index + 1 == fragment.count &&
         stored.tail != Recent::digest(fragment);
}

}  // namespace

std::ranges::subrange<Receiver::Senders::iterator> Receiver::sharers(std::uint64_t port) {
  return {senders_.lower_bound({port, 0}), senders_.lower_bound({port, sharers_max})};
}

void Receiver::note_channel(Sender& sender, std::string_view channel) {
  const std::size_t hash = hash_of(channel);
  if (holds(sender.channels, hash)) return;
  if (sender.channels.size() == channels_max) sender.channels.erase(sender.channels.begin());
  sender.channels.push_back(hash);
}

Receiver::Partial* Receiver::partial_like(Id id, const Fragment& fragment) {
  const auto found = fragment.whole() ? partials_.end() : partials_.find({id, fragment.sequence});
  return found != partials_.end() && found->second.assembly.fits(fragment) ? &found->second : nullptr;
}

std::optional<Receiver::Id> Receiver::tell_apart(std::uint64_t port, const Fragment& fragment) {
  const bool head = fragment.index == 0;
  // A head that some sender is due to send begins a message, however like another it looks.
  const std::optional<Id> due = continued_by(port, fragment);
  if (head && due) return due;
  for (const auto& [id, sender] : sharers(port)) {
    const Partial* partial = partial_like(id, fragment);
    if (partial == nullptr) continue;
    if (!head || partial->channel.empty() || partial->digest == Recent::digest(fragment)) return id;
  }
  for (const auto& [id, sender] : sharers(port)) {
    const Recent::Message* earlier = sender.recent.like(fragment, now_);
    if (earlier == nullptr) continue;
    if (head ? earlier->digest == Recent::digest(fragment) : !is_second_tail(*earlier, fragment)) return std::nullopt;
  }
  if (due) return due;
  for (auto& [id, sender] : sharers(port)) {
    // The old numbers go on, so what looked like a gap was the first that we heard of another sender.
    if (sender.numbering.withdraw(fragment.sequence)) return newcomer(port);
    if (sender.numbering.awaits(fragment.sequence)) return id;
  }
  const std::optional<Id> skipping = skipping_to(port, fragment);
  return skipping ? *skipping : newcomer(port);
}

std::optional<Receiver::Id> Receiver::continued_by(std::uint64_t port, const Fragment& fragment) {
  std::optional<Id> best;
  std::pair best_claim(false, os::Time::min());
  for (const auto& [id, sender] : sharers(port)) {
    if (sender.numbering.distance_to(fragment.sequence) != 0U) continue;
    const std::pair claim(holds(sender.channels, hash_of(fragment.channel)), sender.heard);
    if (claim < best_claim) continue;
    best = id;
    best_claim = claim;
  }
  return best;
}

/// The nearest sender behind the number that could have sent this. Any other jump is a sender not heard before.
std::optional<Receiver::Id> Receiver::skipping_to(std::uint64_t port, const Fragment& fragment) {
  if (fragment.sequence == 0) return std::nullopt;
  std::vector<std::size_t> channels{hash_of(fragment.channel)};
  for (const auto& [id, sender] : sharers(port)) {
    // The channel's sender has this number already, so it may have been given another's message and channel.
    if (holds(sender.channels, channels.front()) && sender.numbering.next() - fragment.sequence <= swapped_max)
      channels.insert(channels.end(), sender.channels.begin(), sender.channels.end());
  }
  std::optional<Id> nearest;
  std::uint32_t least = UINT32_MAX;
  for (const auto& [id, sender] : sharers(port)) {
    const std::optional<std::uint32_t> distance = sender.numbering.distance_to(fragment.sequence);
    if (!distance || *distance >= least) continue;
    const bool could = fragment.index == 0
                           ? std::ranges::find_first_of(sender.channels, channels) != sender.channels.end()
                           : sender.fragments_max > 1;
    if (!could) continue;
    nearest = id;
    least = *distance;
  }
  return nearest;
}

Receiver::Id Receiver::newcomer(std::uint64_t port) {
  if (std::cmp_equal(std::ranges::distance(sharers(port)), sharers_max)) forget_idlest(sharers(port));
  Id id{port, 0};
  while (senders_.contains(id)) ++id.sharer;
  return id;
}

/// Only a head names its channel. Other fragments of two messages with one number and one size cannot be told apart.
void Receiver::guard_against_mixing(Id id, Partial& partial, const Fragment& fragment) {
  // What came before its head may be the end of another sender's message, whose head we missed.
  const bool late_head = fragment.index == 0 && partial.channel.empty() && partial.assembly.missing() < fragment.count;
  if (late_head && partial.place == Numbering::Place::first) partial.mixed = true;
  // The socket may have dropped the head of a sender that has only just begun.
  if (overflow_.noticed && fragment.sequence == 0) partial.mixed = true;
  if (partial.assembly.contradicts(fragment)) partial.mixed = true;
  for (const auto& [other_id, other] : sharers(id.port)) {
    if (other_id == id) continue;
    if (Partial* rival = partial_like(other_id, fragment)) rival->mixed = partial.mixed = true;
    const Recent::Message* earlier = other.recent.like(fragment, now_);
    const bool head_dropped =
        overflow_.noticed && other.fragments_max >= fragment.count &&
        other.numbering.distance_to(fragment.sequence).value_or(UINT32_MAX) < overflow_.drops - other.drops;
    if (head_dropped || (earlier != nullptr && earlier->abandoned)) partial.mixed = true;
    // With this one's head lost, nothing showed that two were under way until now.
    if (earlier == nullptr || !partial.channel.empty() || !is_second_tail(*earlier, fragment)) continue;
    partial.mixed = true;
    if (std::exchange(told_of_mixing_, true)) continue;
    events_.emplace_back(Notice{
        "two LCM senders on one port sent messages of one number and size, and a first fragment was lost, so the "
        "message stored just before this loss may hold fragments of both; give each sender a bus of its own"});
  }
}

}  // namespace reel::transport::lcm
