// A type for Cyclone whose samples are the bytes on the wire, so that reel needs no code for any message.
#pragma once

#include <cstdint>
#include <string>

#include <dds/dds.h>

#include "reel/bytes.hpp"

struct ddsi_serdata;
struct ddsi_sertype;

namespace reel::transport::dds {

/// Valid until its participant is deleted.
struct RawTopic {
  dds_entity_t entity = 0;
  const ddsi_sertype* type = nullptr;
};

/// The names are the wire's: `rt/a` and `p::msg::dds_::T_`. Only endpoints that agree on `keyed` match; all samples are
/// one instance either way. Throws Error.
[[nodiscard]] RawTopic make_topic(dds_entity_t participant, const std::string& name, const std::string& type,
                                  bool keyed = false);

/// A copy of `payload`, padded to four bytes, for dds_writecdr() or dds_forwardcdr(), which consume it. The latter
/// sends `source_ns` as its time. Throws Error above `message_bytes_max`.
[[nodiscard]] ddsi_serdata* make_sample(const RawTopic& topic, ByteView payload, std::int64_t source_ns = 0);

/// What a reader of a RawTopic is given.
struct Received {
  Bytes payload;
  /// Its writer's number for it. 0 if it did not cross the network, or if it is no message and came without content.
  std::uint64_t sequence = 0;
  std::int64_t source_ns = 0;  ///< By the writer's clock, or 0.
  bool is_message = true;      ///< Otherwise it ends an instance, which uses up a number too.
  bool no_memory = false;      ///< So the payload is missing.
};

/// Moves the content out of `sample`. No two topics share a sample, so give each reader a topic of its own.
[[nodiscard]] Received take_content(ddsi_serdata& sample) noexcept;

}  // namespace reel::transport::dds
