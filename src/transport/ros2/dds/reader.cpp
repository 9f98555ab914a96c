#include "transport/ros2/dds/reader.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <tuple>
#include <utility>

#include <arpa/inet.h>
#include <dds/ddsc/dds_rhc.h>

#include "transport/ros2/dds/catch_up.hpp"
#include "transport/ros2/dds/participant.hpp"

namespace reel::transport::dds {
namespace {

/// Stands in for Cyclone's history cache, which would also drop, uncounted, what has outlived its lifespan.
struct Outlet : dds_rhc {
  Deliver deliver;
};

Outlet* outlet_of(ddsi_rhc* cache) { return static_cast<Outlet*>(reinterpret_cast<dds_rhc*>(cache)); }

Guid guid_of(const ddsi_guid_t& guid) {
  return std::bit_cast<Guid>(std::array<std::uint32_t, 4>{htonl(guid.prefix.u[0]), htonl(guid.prefix.u[1]),
                                                          htonl(guid.prefix.u[2]), htonl(guid.entityid.u)});
}

/// Nobody reads, takes or waits, so those are left out.
const dds_rhc_ops operations = [] {
  dds_rhc_ops ops{};
  ops.associate = [](dds_rhc*, dds_reader*, const ddsi_sertype*, ddsi_tkmap*) { return dds_return_t{DDS_RETCODE_OK}; };
  ops.rhc_ops.store = [](ddsi_rhc* cache, const ddsi_writer_info* writer, ddsi_serdata* sample,
                         ddsi_tkmap_instance*) noexcept {
    outlet_of(cache)->deliver(guid_of(writer->guid), take_content(*sample));
    return true;
  };
  ops.rhc_ops.unregister_wr = [](ddsi_rhc*, const ddsi_writer_info*) {};
  ops.rhc_ops.relinquish_ownership = [](ddsi_rhc*, std::uint64_t) {};
  ops.rhc_ops.set_qos = [](ddsi_rhc*, const dds_qos*) {};
  ops.rhc_ops.free = [](ddsi_rhc* cache) { delete outlet_of(cache); };
  return ops;
}();

}  // namespace

void subscribe(dds_entity_t participant, const Subscription& what, const std::string& type_hash, Deliver deliver) {
  const QosPointer qos = make_qos();
  dds_qset_reliability(qos.get(), what.reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT, 0);
  dds_qset_durability(qos.get(), what.transient_local ? DDS_DURABILITY_TRANSIENT_LOCAL : DDS_DURABILITY_VOLATILE);
  dds_qset_history(qos.get(), DDS_HISTORY_KEEP_ALL, 0);
  dds_qset_latency_budget(qos.get(), DDS_INFINITY);
  // Nodes that announce a hash warn of each endpoint that has none.
  const std::string user_data = "typehash=" + type_hash + ';';
  if (!type_hash.empty()) dds_qset_userdata(qos.get(), user_data.data(), user_data.size());

  const RawTopic topic = make_topic(participant, what.topic, what.type, what.keyed);
  auto outlet = std::make_unique<Outlet>();
  outlet->common.ops = &operations;
  outlet->deliver = std::move(deliver);
  const dds_entity_t reader =
      checked(dds_create_reader_rhc(participant, topic.entity, qos.get(), nullptr, outlet.get()), "subscribe");
  std::ignore = outlet.release();  // It is the reader's now.
  if (what.reliable) catch_up_with_new_writers(topic, reader);
}

}  // namespace reel::transport::dds
