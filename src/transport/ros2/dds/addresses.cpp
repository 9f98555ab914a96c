#include "transport/ros2/dds/addresses.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <span>
#include <string_view>

#include <arpa/inet.h>

#include "transport/ros2/dds/internals.hpp"

namespace reel::transport::dds {
namespace {

/// Of one endpoint, so many doubtful addresses are dropped. Fast DDS announces four at most, unless told otherwise.
constexpr std::size_t doubtful_max = 64;

/// On the network of one of our interfaces, or a peer that the configuration gives by its address.
bool is_reachable(const ddsi_domaingv& domain, const ddsi_xlocator_t& one) {
  const auto count = static_cast<std::size_t>(domain.n_interfaces);
  if (one.conn->m_factory->m_is_nearby_address_fn(&one.c, count, domain.interfaces, nullptr) == DNAR_LOCAL) return true;
  std::array<char, INET_ADDRSTRLEN> text{};
  ::inet_ntop(AF_INET, std::span(one.c.address).last<4>().data(), text.data(), text.size());
  for (const ddsi_config_peer_listelem* named = domain.config.peers; named != nullptr; named = named->next) {
    const std::string_view peer = named->peer;
    if (peer.substr(0, peer.find(':')) == text.data()) return true;
  }
  return false;
}

void keep_reachable(const ddsi_domaingv& domain, addrset* set) {
  std::array<ddsi_xlocator_t, doubtful_max> doubtful{};
  std::size_t count = 0;
  bool any_reachable = false;
  auto sort = [&](const ddsi_xlocator_t& one) {
    if (one.c.kind != NN_LOCATOR_KIND_UDPv4 || domain.m_factory->m_is_mcaddr_fn(domain.m_factory, &one.c) != 0) return;
    if (is_reachable(domain, one)) {
      any_reachable = true;
    } else if (count < doubtful.size()) {
      doubtful[count++] = one;
    }
  };
  addrset_forall(set, [](const ddsi_xlocator_t* one, void* to) { (*static_cast<decltype(sort)*>(to))(*one); }, &sort);
  if (!any_reachable) return;
  for (const ddsi_xlocator_t& one : std::span(doubtful).first(count)) remove_from_addrset(&domain, set, &one);
}

using Announce = decltype(ddsi_builtin_topic_interface::builtintopic_write_endpoint);
/// The same in every domain. Its store comes before that of on_endpoint(), and both are sequentially consistent.
std::atomic<Announce> announce = nullptr;

/// Cyclone calls it before it matches an endpoint. Those of discovery share their addresses with their node.
void on_endpoint(const ddsi_entity_common* entity, ddsrt_wctime_t time, bool alive, void* context) noexcept {
  if (alive && (entity->kind == DDSI_EK_PROXY_WRITER || entity->kind == DDSI_EK_PROXY_READER)) {
    keep_reachable(*entity->gv, reinterpret_cast<const ddsi_generic_proxy_endpoint*>(entity)->c.as);
  }
  announce.load()(entity, time, alive, context);
}

}  // namespace

void prefer_reachable_addresses() noexcept {
  // Every other way to the domain needs a participant, which the nodes would answer before this is done.
  auto* domain = static_cast<ddsi_domaingv*>(ddsrt_atomic_ldvoidp(&lookup_thread_state()->gv));
  announce = domain->builtin_topic_interface->builtintopic_write_endpoint;
  std::atomic_ref(domain->builtin_topic_interface->builtintopic_write_endpoint).store(on_endpoint);
}

}  // namespace reel::transport::dds
