#pragma once

#include <cstdint>
#include <deque>

#include "record/admit/catalog.hpp"
#include "record/write/part_writer.hpp"

namespace reel::record {

/// Makes a recording of messages that arrived long ago, with the names, codecs and poses that a recorder would have
/// given them. It starts no thread of its own. Use from one thread. Failures throw Error.
class Importer {
 public:
  /// Of `options` it heeds `output`, which is new, `types`, `tf`, `streams` and `on_log`.
  explicit Importer(RecorderOptions options);

  /// `elapsed` is since the first message.
  void add(shm::TopicName name, ByteView message, double reception_ts, os::Duration elapsed);
  Report close();

 private:
  void commit();

  RecorderOptions options_;
  Log log_;
  PartWriter part_;
  Catalog catalog_;
  PoseResolver pose_resolver_;
  Arena arena_;
  std::deque<Entry> pending_;
  std::size_t pending_bytes_ = 0;
  std::uint64_t arrivals_ = 0;
  double duration_s_ = 0;
};

}  // namespace reel::record
