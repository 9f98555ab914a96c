#pragma once

#include <cstdint>
#include <vector>

#include "record/admit/entry.hpp"
#include "record/write/pose_resolver.hpp"
#include "store/format/checksum.hpp"

namespace reel::record {

/// Adds the rows of a message that is ready, or the one that sets it aside. They borrow from `entry`.
inline void add_rows(const Entry& entry, const PoseResolver::Placement& placement, std::uint64_t first_arrival,
                     std::vector<store::NewRow>& rows) {
  const Encoding& encoding = *entry.encoding;
  const auto add_row = [&](double ts, ByteView payload, std::uint64_t checksum) {
    rows.push_back({.stream = &entry.stream->stored,
                    .arrival = first_arrival + entry.arrival,
                    .ts = ts,
                    .reception_ts = entry.reception_ts,
                    .payload = payload,
                    .checksum = checksum,
                    .origin = entry.origin,
                    .pose = placement.pose,
                    .pose_missing = placement.missing,
                    .set_aside_cause = encoding.cause,
                    .set_aside_reason = encoding.reason,
                    .latched = entry.latched});
  };
  for (const EncodedRow& row : encoding.rows) add_row(row.ts, row.payload.bytes, row.checksum);
  if (encoding.rows.empty()) add_row(entry.ts, entry.raw.bytes, store::checksum(entry.ts, entry.raw.bytes));
}

}  // namespace reel::record
