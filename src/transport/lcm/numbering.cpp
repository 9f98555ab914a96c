#include "transport/lcm/numbering.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "os/causes.hpp"
#include "os/text.hpp"

namespace reel::transport::lcm {
namespace {

/// A longer step forward is a restart or a lie: 10,000 messages a second take seven hours to get this far.
constexpr std::uint32_t skip_max = std::uint32_t{1} << 28;
/// How many earlier messages the first that we hear may have overtaken.
constexpr std::uint32_t overtaken_max = 64;
/// How many messages after a step back the old numbering may still resume.
constexpr std::uint32_t latecomers_max = 128;
/// The losses of a sender that nobody wants are kept for good, so further ones share a date.
constexpr std::size_t dates_max = 256;

}  // namespace

// Differences of sequence numbers wrap, as the numbers do.
Numbering::Step Numbering::note(std::uint32_t sequence, os::Time now, std::optional<os::Time> overflow) {
  const bool follows_stray = std::exchange(after_stray_, std::nullopt) == sequence;
  if (!next_) {
    const std::uint32_t before = std::min(sequence, overtaken_max);
    open({.first = sequence - before, .count = before, .opened = now});
    next_ = sequence + 1;
    return {Place::first};
  }
  if (before_restart_ && ++since_restart_ > latecomers_max) before_restart_.reset();
  if (before_restart_ && sequence - *before_restart_ < overtaken_max && *before_restart_ - *next_ <= skip_max) {
    next_ = std::exchange(before_restart_, std::nullopt);
  }
  if (const std::optional<std::uint32_t> skipped = distance_to(sequence)) {
    open({*next_, *skipped, now, overflow ? cause::socket_overflow : cause::sequence_gap, overflow.value_or(now)});
    next_ = sequence + 1;
    return {Place::expected, *skipped};
  }
  if (fill(sequence)) return {Place::expected};
  // Following a lone latecomer back would turn all that came since into a gap.
  if (sequence != 0 && !follows_stray) {
    after_stray_ = sequence + 1;
    return {Place::stray};
  }
  expire(os::Time::max());
  if (!before_restart_) before_restart_ = next_;
  since_restart_ = 0;
  next_ = sequence + 1;
  return {Place::restarted};
}

std::optional<std::uint32_t> Numbering::distance_to(std::uint32_t sequence) const noexcept {
  return next_ && sequence - *next_ <= skip_max ? std::optional(sequence - *next_) : std::nullopt;
}

bool Numbering::awaits(std::uint32_t sequence) const {
  return std::ranges::any_of(
      holes_, [&](const Hole& hole) { return !hole.cause.empty() && sequence - hole.first < hole.count; });
}

bool Numbering::withdraw(std::uint32_t sequence) {
  return std::erase_if(holes_, [&](const Hole& hole) {
           return !hole.cause.empty() && hole.first == sequence && hole.count > 1;
         }) > 0;
}

void Numbering::miss(const Missed& loss) {
  if (missed_.size() < dates_max) return missed_.push_back(loss);
  const auto last = std::ranges::find(missed_.rbegin(), missed_.rend(), loss.cause, &Missed::cause);
  if (last == missed_.rend()) return missed_.push_back(loss);
  last->count += loss.count;
}

void Numbering::open(const Hole& hole) {
  if (hole.count == 0) return;
  holes_.push_back(hole);
  if (holes_.size() > holes_max) give_up_oldest();
}

bool Numbering::fill(std::uint32_t sequence) {
  const auto hole = std::ranges::find_if(holes_, [&](const Hole& each) { return sequence - each.first < each.count; });
  if (hole == holes_.end()) return false;
  const std::uint32_t before = sequence - hole->first;
  const Hole after{sequence + 1, hole->count - before - 1, hole->opened, hole->cause, hole->lost};
  hole->count = before;
  holes_.insert(hole + 1, after);
  std::erase_if(holes_, [](const Hole& each) { return each.count == 0; });
  if (holes_.size() > holes_max) give_up_oldest();
  return true;
}

void Numbering::expire(os::Time cutoff) {
  while (!holes_.empty() && holes_.front().opened <= cutoff) give_up_oldest();
}

void Numbering::give_up_oldest() {
  const Hole& hole = holes_.front();
  if (!hole.cause.empty()) miss({hole.cause, hole.count, hole.lost});
  holes_.erase(holes_.begin());
}

std::uint64_t Recent::digest(const Fragment& fragment) noexcept {
  constexpr std::size_t end_bytes = 64;  // Enough for a header's stamp, at a cost that does not grow with the message.
  const std::string_view data = os::text_of(fragment.data);
  const std::size_t size = std::min(data.size(), end_bytes);
  const std::hash<std::string_view> hash;
  return ((hash(fragment.channel) * 31 + hash(data.substr(0, size))) * 31 + hash(data.substr(data.size() - size))) | 1U;
}

const Recent::Message* Recent::like(const Fragment& fragment, os::Time now) const noexcept {
  const Message& message = messages_[fragment.sequence % messages_.size()];
  const bool alike =
      message.sequence == fragment.sequence && message.bytes == fragment.message_bytes && now <= message.until;
  return alike ? &message : nullptr;
}

bool Recent::holds(const Fragment& fragment, os::Time now) const noexcept {
  const Message* message = like(fragment, now);
  return message != nullptr && (fragment.index != 0 || message->digest == 0 || message->digest == digest(fragment));
}

}  // namespace reel::transport::lcm
