#include "transport/ros2/dds/catch_up.hpp"

#include <array>
#include <bit>
#include <cstdint>

#include <arpa/inet.h>

#include "transport/ros2/dds/internals.hpp"
#include "transport/ros2/dds/participant.hpp"

namespace reel::transport::dds {
namespace {

ddsi_guid_t from_wire(const Guid& wire) {
  auto guid = std::bit_cast<ddsi_guid_t>(wire);
  for (auto& word : guid.prefix.u) word = ntohl(word);
  guid.entityid.u = ntohl(guid.entityid.u);
  return guid;
}

/// An RTPS packet, as big-endian words.
using Packet = std::array<std::uint32_t, 16>;

void acknowledge_nothing(const ddsi_proxy_writer& writer, ddsi_pwr_rd_match& match) {
  const ddsi_guid_t& from = match.rd_guid;
  const ddsi_guid_t& to = writer.e.guid;
  // clang-format off
  Packet packet{
      0x52545053, 0x02010110, from.prefix.u[0], from.prefix.u[1], from.prefix.u[2],  // "RTPS", 2.1, from Cyclone.
      0x0e00000c, to.prefix.u[0], to.prefix.u[1], to.prefix.u[2],                    // INFO_DST.
      0x06000018, from.entityid.u, to.entityid.u,                                    // ACKNACK, wanting an answer,
      0, 0, 0,                                                                       // with an empty set at 0.
      match.count++};                                 // Fast DDS drops one whose count does not rise.
  // clang-format on
  for (std::uint32_t& word : packet) word = htonl(word);
  ddsrt_iovec_t bytes{.iov_base = packet.data(), .iov_len = sizeof packet};
  const auto send = [](const ddsi_xlocator_t* address, void* what) {
    ddsi_conn_write(address->conn, &address->c, 1, static_cast<const ddsrt_iovec_t*>(what), 0);
  };
  addrset_forall(writer.c.as, send, &bytes);
}

/// Fast DDS neither sends its history to a volatile reader, nor says a second time that it will not.
bool waits_in_vain(const ddsi_proxy_writer& writer, const ddsi_pwr_rd_match& match) {
  const ddsi_reader* reader = entidx_lookup_reader_guid(writer.e.gv->entity_index, &match.rd_guid);
  return writer.have_seen_heartbeat != 0 && writer.c.xqos->durability.kind != DDS_DURABILITY_VOLATILE &&
         reader != nullptr && reader->xqos->durability.kind == DDS_DURABILITY_VOLATILE;
}

bool ask(ddsi_proxy_writer& writer) {
  const bool is_fast_dds = writer.c.vendor.id[0] == 0x01 && writer.c.vendor.id[1] == 0x0f;
  bool behind = writer.local_matching_inprogress != 0;
  for (void* next = ddsrt_avl_find_min(&ddsi_pwr_readers_treedef, &writer.readers); next != nullptr;
       next = ddsrt_avl_find_succ(&ddsi_pwr_readers_treedef, &writer.readers, next)) {
    auto& match = *static_cast<ddsi_pwr_rd_match*>(next);
    const bool reliable = match.acknack_xevent != nullptr;
    if (!reliable || (writer.have_seen_heartbeat != 0 && match.in_sync != PRMSS_OUT_OF_SYNC)) continue;
    if (is_fast_dds && waits_in_vain(writer, match)) {
      match.in_sync = PRMSS_TLCATCHUP;  // It goes on with the next message, which reveals the gap.
      continue;
    }
    behind = true;
    if (is_fast_dds) acknowledge_nothing(writer, match);
  }
  return behind;
}

}  // namespace

void catch_up_with_new_writers(const RawTopic& topic, dds_entity_t reader) {
  dds_guid_t wire{};
  checked(dds_get_guid(reader, &wire), "subscribe");
  const ddsi_guid_t guid = from_wire(std::bit_cast<Guid>(wire));

  const auto* domain = static_cast<const ddsi_domaingv*>(ddsrt_atomic_ldvoidp(&topic.type->gv));
  thread_state* self = lookup_thread_state();
  thread_state_awake(self, domain);
  // It only decides where the reader starts. Writers still see a volatile reader, and tell it what is not for it.
  entidx_lookup_reader_guid(domain->entity_index, &guid)->handle_as_transient_local = 1;
  thread_state_asleep(self);
}

const ddsi_domaingv* last_domain() noexcept {
  return static_cast<const ddsi_domaingv*>(ddsrt_atomic_ldvoidp(&lookup_thread_state()->gv));
}

bool ask_to_resend(const ddsi_domaingv& domain, const Guid& writer) noexcept {
  const ddsi_guid_t guid = from_wire(writer);
  bool behind = false;
  thread_state* self = lookup_thread_state();
  thread_state_awake(self, &domain);
  if (ddsi_proxy_writer* found = entidx_lookup_proxy_writer_guid(domain.entity_index, &guid)) {
    ddsrt_mutex_lock(&found->e.lock);
    behind = ask(*found);
    ddsrt_mutex_unlock(&found->e.lock);
  }
  thread_state_asleep(self);
  return behind;
}

}  // namespace reel::transport::dds
