#pragma once

#include "record/queue/commands.hpp"
#include "record/queue/throttle.hpp"

namespace reel::record {

/// Where the producers, the encoders, the writer and the operator meet. Each part is thread-safe, and uses only those
/// before it, which is also the order of their locks from the innermost. No lock is held across I/O or a callback.
struct Handover {
  Handover(std::size_t memory_bytes, Storage storage) : queue(memory_bytes, storage, changed), throttle(memory_bytes) {}

  /// Notified when memory is freed, rows become durable, an order is met, or the run moves on to a later stage.
  async::Signal changed;
  CommitQueue queue;
  StatusBoard board{queue, changed};
  RunState state{queue, board, changed};
  Commands commands{queue, state, changed};
  Throttle throttle;
};

}  // namespace reel::record
