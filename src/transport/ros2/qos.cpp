#include "transport/ros2/qos.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include "shm/interest.hpp"

namespace reel::transport::ros2 {
namespace {

using Limit = std::optional<std::chrono::nanoseconds>;

Limit shorter(Limit a, Limit b) { return a && b ? std::min(a, b) : std::max(a, b); }
Limit longer(Limit a, Limit b) { return a && b ? std::max(a, b) : std::nullopt; }

/// Where discovery did not tell, what such a publisher usually has.
std::uint32_t depth_of(const Qos& qos) {
  if (qos.depth > 0) return std::min(qos.depth, depth_max);
  return qos.transient_local ? 1 : Qos().depth;
}

}  // namespace

Qos to_offer(std::string_view yaml) {
  const std::vector<Qos> profiles = formats::qos_profiles(yaml);
  if (profiles.empty()) return {};
  Qos offer = profiles.front();
  offer.depth = 0;
  // A subscriber matches an offer that is at least as strong as it asks.
  for (const Qos& qos : profiles) {
    offer.reliable = offer.reliable || qos.reliable;
    offer.transient_local = offer.transient_local || qos.transient_local;
    offer.keep_all = offer.keep_all || qos.keep_all;
    offer.depth = std::min(offer.depth + depth_of(qos), depth_max);
    offer.deadline = shorter(offer.deadline, qos.deadline);
    offer.lifespan = longer(offer.lifespan, qos.lifespan);
    offer.manual_liveliness = offer.manual_liveliness || qos.manual_liveliness;
    offer.lease = shorter(offer.lease, qos.lease);
  }
  return offer;
}

const QosOverride* override_for(const Ros2Options& options, std::string_view topic) {
  const auto found = std::ranges::find_if(options.qos, [topic](const QosOverride& each) {
    return shm::Interest{.rules = {{each.pattern, 1}}, .ignore_leading_slash = true}.match({topic, ""}) != nullptr;
  });
  return found != options.qos.end() ? &*found : nullptr;
}

Qos overridden(Qos qos, const Ros2Options& options, std::string_view topic) {
  if (const QosOverride* found = override_for(options, topic)) {
    qos.reliable = found->reliable.value_or(qos.reliable);
    qos.transient_local = found->transient_local.value_or(qos.transient_local);
  }
  return qos;
}

}  // namespace reel::transport::ros2
