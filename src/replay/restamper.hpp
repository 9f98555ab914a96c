#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "input/playlist.hpp"
#include "msg/values/stamps.hpp"
#include "os/clock.hpp"

namespace reel::replay {

/// Shifts the stamps of a play to the present. All stamps of one clock get the same shift until the play jumps, so that
/// those which were equal stay so. Times are Unix times.
class Restamper {
 public:
  /// The message of `cue`, with shifted stamps. It is valid until the next call.
  [[nodiscard]] ByteView apply(const input::Cue& cue, const msg::MessageType& type, ByteView message, os::Duration now);
  /// The next message is put at the present again, or after the last one if that lies ahead.
  void jump();

 private:
  /// One that is not the recorder's, such as a simulator's.
  struct Clock {
    os::Duration lead{0};  ///< Over the time of arrival, as last seen.
    std::optional<os::Duration> shift;
    os::Duration latest{0};  ///< Of its shifted stamps.
  };

  [[nodiscard]] Clock& clock_of(os::Duration lead);

  std::map<std::size_t, msg::StampEditor> editors_;  ///< By track.
  std::optional<os::Duration> shift_;                ///< Of the arrivals, and of the stamps on their clock.
  os::Duration latest_{0};                           ///< The last arrival, shifted,
  os::Duration elapsed_{0};                          ///< and its place in the file.
  os::Duration floor_{0};                            ///< Just after the last arrival before the latest jump, shifted.
  std::vector<Clock> others_;
  Bytes message_;
};

}  // namespace reel::replay
