#include "transport/ros2/dds/catch_up.hpp"

#include <bit>

#include <arpa/inet.h>

#include "transport/ros2/dds/internals.hpp"
#include "transport/ros2/dds/participant.hpp"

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
