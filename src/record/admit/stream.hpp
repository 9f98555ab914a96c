#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "msg/sensors/pose_reader.hpp"
#include "record/health/pulse.hpp"
#include "reel/recorder_options.hpp"
#include "store/format/stream.hpp"

namespace reel::record {

/// Spares a stream LZ4's work while that gains next to nothing. Thread-safe, and relaxed: it guards no data, and a race
/// only moves the next attempt by a message.
class CompressionPause {
 public:
  /// Whether the next message is to be stored uncompressed.
  [[nodiscard]] bool skips() noexcept {
    return left_.load(std::memory_order_relaxed) > 0 && left_.fetch_sub(1, std::memory_order_relaxed) > 0;
  }
  void note_attempt(std::size_t message_bytes, std::size_t stored_bytes) noexcept {
    const bool missed = stored_bytes > message_bytes - message_bytes / least_gain;
    // After two in a row, or a stream of two kinds of message could have only the bad kind tried for ever.
    const bool pauses = missed_.exchange(missed, std::memory_order_relaxed) && missed;
    if (pauses) missed_.store(false, std::memory_order_relaxed);
    left_.store(pauses ? messages : 0, std::memory_order_relaxed);
  }

 private:
  static constexpr std::size_t least_gain = 32;  ///< One part in so many.
  static constexpr int messages = 30;

  std::atomic<int> left_{0};
  std::atomic<bool> missed_{false};
};

/// How one topic is recorded. It does not change.
struct Stream {
  store::Stream stored;
  const msg::Type* schema = nullptr;   ///< Null if the type is unknown.
  std::shared_ptr<const Codec> codec;  ///< Null if payloads are stored as they are, with no user code to call.
  bool is_tf = false;
  bool sporadic = false;
  bool declared = false;
  bool store = true;
  bool pose_optional = false;
  std::unique_ptr<CompressionPause> lz4;  ///< Set if the codec is the built-in `lz4+lcm`.

  const PoseRule* pose = nullptr;             ///< Never null.
  std::optional<msg::PoseReader> own_pose;    ///< Set if its messages hold a pose, and a rule wants it.
  std::vector<std::string_view> followed_as;  ///< What `latest` rules call it.

  /// Made for a loss, when only a message could tell the codec. The first message makes another, of the same name.
  bool provisional = false;
  std::unique_ptr<Pulse> pulse = std::make_unique<Pulse>();
};

}  // namespace reel::record
