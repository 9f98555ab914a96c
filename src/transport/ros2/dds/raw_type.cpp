#include "transport/ros2/dds/raw_type.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include <dds/ddsi/ddsi_serdata.h>
#include <dds/ddsi/ddsi_sertype.h>
#include <dds/ddsi/q_radmin.h>
#include <dds/version.h>
#include <fmt/format.h>

#include "os/copy.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "transport/ros2/dds/config.hpp"
#include "transport/ros2/dds/participant.hpp"

static_assert(DDS_VERSION_MAJOR == 0 && DDS_VERSION_MINOR == 10,
              "q_radmin.h is internal to Cyclone DDS: check this file against the new version");

namespace reel::transport::dds {
namespace {

struct RawSample : ddsi_serdata {
  Bytes bytes;
  std::uint64_t sequence = 0;
  bool no_memory = false;
};

const RawSample& raw(const ddsi_serdata* sample) { return *static_cast<const RawSample*>(sample); }

/// Cyclone reads up to the next multiple of four.
constexpr std::size_t padded(std::size_t size) { return (size + 3) / 4 * 4; }

/// With room for `size` bytes, unless it says `no_memory`. Null if there is not even memory for that.
RawSample* allocate(const ddsi_sertype* type, ddsi_serdata_kind kind, std::size_t size) noexcept {
  auto* sample = new (std::nothrow) RawSample{};
  if (sample == nullptr) return nullptr;
  ddsi_serdata_init(sample, type, kind);
  sample->hash = type->serdata_basehash;
  try {
    sample->bytes.reserve(size);
  } catch (const std::bad_alloc&) {
    sample->no_memory = true;
  }
  return sample;
}

/// Within the room that allocate() made.
void append(RawSample& sample, const void* from, std::size_t size) {
  if (sample.no_memory) return;
  const auto* bytes = static_cast<const std::byte*>(from);
  sample.bytes.insert(sample.bytes.end(), bytes, bytes + size);
}

/// No public call gives it. DATA and DATA_FRAG both have it at byte 16, and Cyclone has put it into host order.
std::uint64_t sequence_of(const nn_rdata& first) {
  std::array<std::uint32_t, 2> high_low{};
  std::memcpy(high_low.data(), NN_RMSG_PAYLOADOFF(first.rmsg, NN_RDATA_SUBMSG_OFF(&first)) + 16, sizeof high_low);
  return std::uint64_t{high_low[0]} << 32U | high_low[1];
}

ddsi_serdata* from_network(const ddsi_sertype* type, ddsi_serdata_kind kind, const nn_rdata* fragments,
                           std::size_t size) noexcept {
  RawSample* sample = allocate(type, kind, size);
  if (sample == nullptr) return nullptr;
  sample->sequence = sequence_of(*fragments);
  std::size_t done = 0;
  // They are in order and leave no hole, but may overlap.
  for (const nn_rdata* one = fragments; one != nullptr && one->min <= done; one = one->nextfrag) {
    const std::size_t end = std::min<std::size_t>(one->maxp1, size);
    if (end <= done) continue;
    append(*sample, NN_RMSG_PAYLOADOFF(one->rmsg, NN_RDATA_PAYLOAD_OFF(one)) + (done - one->min), end - done);
    done = end;
  }
  return sample;
}

ddsi_serdata* from_this_process(const ddsi_sertype* type, ddsi_serdata_kind kind, ddsrt_msg_iovlen_t count,
                                const ddsrt_iovec_t* parts, std::size_t size) noexcept {
  RawSample* sample = allocate(type, kind, size);
  if (sample == nullptr) return nullptr;
  for (const ddsrt_iovec_t& part : std::span(parts, count)) {
    append(*sample, part.iov_base, std::min(part.iov_len, size - sample->bytes.size()));
  }
  return sample;
}

ddsi_serdata* only_key(const ddsi_sertype* type) noexcept { return allocate(type, SDK_KEY, 0); }

/// Filled in by name, because the members differ with Cyclone's build options.
const ddsi_serdata_ops sample_operations = [] {
  ddsi_serdata_ops ops{};
  ops.eqkey = [](const ddsi_serdata*, const ddsi_serdata*) { return true; };
  ops.get_size = [](const ddsi_serdata* sample) { return static_cast<std::uint32_t>(raw(sample).bytes.size()); };
  ops.from_ser = from_network;
  ops.from_ser_iov = from_this_process;
  ops.from_keyhash = [](const ddsi_sertype* type, const ddsi_keyhash*) { return only_key(type); };
  ops.from_sample = [](const ddsi_sertype*, ddsi_serdata_kind, const void*) -> ddsi_serdata* { return nullptr; };
  ops.to_ser = [](const ddsi_serdata* sample, std::size_t offset, std::size_t size, void* to) {
    os::copy(ByteView(raw(sample).bytes).subspan(offset, size), static_cast<std::byte*>(to));
  };
  ops.to_ser_ref = [](const ddsi_serdata* sample, std::size_t offset, std::size_t size, ddsrt_iovec_t* part) {
    *part = {.iov_base = const_cast<std::byte*>(raw(sample).bytes.data()) + offset, .iov_len = size};
    return ddsi_serdata_ref(sample);
  };
  ops.to_ser_unref = [](ddsi_serdata* sample, const ddsrt_iovec_t*) { ddsi_serdata_unref(sample); };
  ops.to_sample = [](const ddsi_serdata*, void*, void**, void*) { return false; };
  ops.to_untyped = [](const ddsi_serdata* sample) {
    ddsi_serdata* key = only_key(sample->type);
    if (key != nullptr) key->type = nullptr;  // It may outlive the type.
    return key;
  };
  ops.untyped_to_sample = [](const ddsi_sertype*, const ddsi_serdata*, void*, void**, void*) { return true; };
  ops.free = [](ddsi_serdata* sample) { delete static_cast<RawSample*>(sample); };
  ops.print = [](const ddsi_sertype*, const ddsi_serdata*, char* text, std::size_t) -> std::size_t {
    *text = '\0';
    return 0;
  };
  ops.get_keyhash = [](const ddsi_serdata*, ddsi_keyhash* hash, bool) { *hash = {}; };
  return ops;
}();

void free_type(ddsi_sertype* type) {
  ddsi_sertype_fini(type);
  delete type;
}

const ddsi_sertype_ops type_operations = [] {
  ddsi_sertype_ops ops{};
  ops.version = ddsi_sertype_v0;
  ops.free = free_type;
  ops.zero_samples = [](const ddsi_sertype*, void*, std::size_t) {};
  ops.realloc_samples = [](void** samples, const ddsi_sertype*, void*, std::size_t, std::size_t count) {
    std::fill_n(samples, count, nullptr);
  };
  ops.free_samples = [](const ddsi_sertype*, void**, std::size_t, dds_free_op_t) {};
  // Topics of equal types would share their samples, and take_content() empties one.
  ops.equal = [](const ddsi_sertype* a, const ddsi_sertype* b) { return a == b; };
  ops.hash = [](const ddsi_sertype* type) {
    return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(type) / alignof(std::max_align_t));
  };
  return ops;
}();

}  // namespace

RawTopic make_topic(dds_entity_t participant, const std::string& name, const std::string& type, bool keyed) {
  const std::string what = fmt::format("make the topic '{}'", os::printable(name));
  auto* sertype = new ddsi_sertype{};
  ddsi_sertype_init_flags(sertype, type.c_str(), &type_operations, &sample_operations,
                          keyed ? 0 : DDSI_SERTYPE_FLAG_TOPICKIND_NO_KEY);
  const dds_entity_t topic = dds_create_topic_sertype(participant, name.c_str(), &sertype, nullptr, nullptr, nullptr);
  if (topic < 0) free_type(sertype);
  return {checked(topic, what), sertype};
}

ddsi_serdata* make_sample(const RawTopic& topic, ByteView payload, std::int64_t source_ns) {
  if (payload.size() > message_bytes_max) {
    throw Error(Errc::too_large, fmt::format("a message of {} is more than the {} that reel sends over DDS; leave its "
                                             "topic out",
                                             os::format_size(payload.size()), os::format_size(message_bytes_max)));
  }
  std::unique_ptr<RawSample> sample(allocate(topic.type, SDK_DATA, padded(payload.size())));
  if (!sample || sample->no_memory) throw std::bad_alloc();
  append(*sample, payload.data(), payload.size());
  sample->bytes.resize(padded(payload.size()));
  sample->timestamp.v = source_ns;
  return sample.release();
}

Received take_content(ddsi_serdata& sample) noexcept {
  auto& ours = static_cast<RawSample&>(sample);
  return {.payload = std::move(ours.bytes),
          .sequence = ours.sequence,
          .source_ns = std::max<std::int64_t>(sample.timestamp.v, 0),
          .is_message = sample.kind == SDK_DATA,
          .no_memory = ours.no_memory};
}

}  // namespace reel::transport::dds
