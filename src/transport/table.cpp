#include "transport/table.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <ranges>

#include "transport/lcm/entry.hpp"
#include "transport/ros2/entry.hpp"
#include "transport/ros2/rmw_zenoh/entry.hpp"
#include "transport/shm/entry.hpp"
#include "transport/zenoh/entry.hpp"

namespace reel::transport {

std::span<const Entry> table() noexcept {
  static constexpr std::array entries{shm_entry, lcm_entry, zenoh_entry, ros2_entry, rmw_zenoh_entry};
  return entries;
}

const Entry& entry_of(Transport transport) noexcept {
  const Entry& entry = table()[static_cast<std::size_t>(transport)];
  assert(entry.id == transport);
  return entry;
}

bool listens_to(const RecorderOptions& options, Transport transport) noexcept {
  return std::ranges::count(options.from, transport) > 0;
}

std::vector<std::unique_ptr<Source>> open_sources(const RecorderOptions& options, const shm::Interest& wanted) {
  std::vector<std::unique_ptr<Source>> sources;
  // Backwards, because a network can take seconds to connect, during which nobody would empty shared memory's queues.
  for (const Entry& entry : std::views::reverse(table())) {
    if (listens_to(options, entry.id)) sources.push_back(entry.open_source(options, wanted));
  }
  return sources;
}

os::Duration loss_delay(const RecorderOptions& options) noexcept {
  os::Duration longest{0};
  for (const Transport transport : options.from) longest = std::max(longest, entry_of(transport).loss_delay);
  return longest;
}

}  // namespace reel::transport
