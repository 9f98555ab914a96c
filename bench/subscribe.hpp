#pragma once

#include <functional>

#include <poll.h>

#include "bench/experiment.hpp"
#include "reel/subscriber.hpp"

namespace reel::bench {

/// For a RecorderMain that stands beside reel's: sends Ready, and gives `store` every message until asked to stop.
inline void subscribe_to_all(const Parent& parent, const std::function<void(const Message&)>& store) {
  const RecorderOptions reel_defaults;
  Subscriber subscriber({"*"}, {.delivery = Delivery::queued,
                                .queue_messages = reel_defaults.queue_messages,
                                .queue_bytes = reel_defaults.queue_bytes});
  parent.send(Ready{});
  // It looks for the request only when idle, and empties the queues once more after it.
  pollfd stop{.fd = parent.stop_descriptor(), .events = POLLIN};
  for (bool last_round = false; !last_round;) {
    last_round = ::poll(&stop, 1, 0) > 0;
    while (const std::optional<Message> message = subscriber.receive(os::tick)) store(*message);
  }
}

}  // namespace reel::bench
