#pragma once

#include "bench/experiment.hpp"
#include "sensors/frames.hpp"

namespace reel::bench {

struct Cost {
  double cpu_s = 0;
  double file_bytes = 0;
  double message_bytes = 0;
};

/// Publishes the sensor profile on shared memory, to a recorder in a process of its own that writes a recording or an
/// MCAP file. Throws Error(messages_lost) unless the file gives back every message, bit for bit.
[[nodiscard]] Cost record_sensors(const SensorGenerator& generator, const Experiment& experiment,
                                  const RecorderMain& recorder_main);

}  // namespace reel::bench
