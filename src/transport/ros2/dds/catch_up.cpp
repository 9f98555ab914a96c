#include "transport/ros2/dds/catch_up.hpp"

#include <bit>

#include <arpa/inet.h>
#include <dds/version.h>

// q_sockwaitset.h is not valid C++, and ddsi_domaingv.h needs only this of it.
#define Q_SOCKWAITSET_H
using os_sockWaitset = void*;

#include <dds/ddsi/ddsi_domaingv.h>
#include <dds/ddsi/ddsi_entity.h>
#include <dds/ddsi/ddsi_entity_index.h>
#include <dds/ddsi/ddsi_sertype.h>
#include <dds/ddsi/q_hbcontrol.h>
#include <dds/ddsi/q_thread.h>
// It needs those above.
#include <dds/ddsi/ddsi_endpoint.h>

#include "transport/ros2/dds/participant.hpp"

static_assert(DDS_VERSION_MAJOR == 0 && DDS_VERSION_MINOR == 10,
              "these headers are internal to Cyclone DDS: check this file against the new version");

namespace reel::transport::dds {

void catch_up_with_new_writers(const RawTopic& topic, dds_entity_t reader) {
  dds_guid_t wire{};
  checked(dds_get_guid(reader, &wire), "subscribe");
  auto guid = std::bit_cast<ddsi_guid_t>(wire);
  for (auto& word : guid.prefix.u) word = ntohl(word);
  guid.entityid.u = ntohl(guid.entityid.u);

  const auto* domain = static_cast<const ddsi_domaingv*>(ddsrt_atomic_ldvoidp(&topic.type->gv));
  thread_state* self = lookup_thread_state();
  thread_state_awake(self, domain);
  // It only decides where the reader starts. Writers still see a volatile reader, and tell it what is not for it.
  entidx_lookup_reader_guid(domain->entity_index, &guid)->handle_as_transient_local = 1;
  thread_state_asleep(self);
}

}  // namespace reel::transport::dds
