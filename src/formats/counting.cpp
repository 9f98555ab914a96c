#include "formats/counting.hpp"

#include <algorithm>
#include <utility>

namespace reel::formats {

void count_message(Log::Contents& contents, std::size_t channel, std::int64_t time_ns, std::size_t size,
                   bool is_first) {
  const auto extend = [&](auto& span, bool is_new) {
    span.first_ns = is_new ? time_ns : std::min(span.first_ns, time_ns);
    span.last_ns = is_new ? time_ns : std::max(span.last_ns, time_ns);
  };
  Channel& counted = contents.channels[channel];
  extend(contents, is_first);
  extend(counted, counted.messages++ == 0);
  counted.bytes += size;
  counted.largest_bytes = std::max(counted.largest_bytes, size);
}

Damage damage_between(std::string text, std::int64_t one_ns, std::int64_t other_ns) {
  return {std::move(text), static_cast<double>(std::min(one_ns, other_ns)) / 1e9,
          static_cast<double>(std::max(one_ns, other_ns)) / 1e9};
}

void add_damage(Log::Contents& contents, Damage damage, const std::string& name) {
  if (contents.damage.size() > damage_max) return;
  if (contents.damage.size() == damage_max) {
    damage = damage_between("more of " + name + " is damaged", contents.first_ns, contents.last_ns);
  }
  contents.damage.push_back(std::move(damage));
}

Error changed(const std::string& name) {
  return {Errc::damaged, name + " changed while it was being read; try again once nothing writes to it"};
}

}  // namespace reel::formats
