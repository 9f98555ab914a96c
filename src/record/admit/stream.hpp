#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "codec/registry.hpp"
#include "record/admit/revisions.hpp"
#include "record/health/pulse.hpp"
#include "reel/recorder_options.hpp"
#include "store/format/stream_names.hpp"

namespace reel::record {

/// Spares a stream its compressor's work while that gains next to nothing. Thread-safe, and relaxed: it guards no data,
/// and a race only moves the next attempt by a message.
class CompressionPause {
 public:
  /// For the next message, which could have `effort`. A pause holds only for as much as was tried.
  [[nodiscard]] codec::Effort next_effort(codec::Effort effort) noexcept {
    const bool skips = left_.load(std::memory_order_relaxed) > 0 && effort <= tried_.load(std::memory_order_relaxed) &&
                       left_.fetch_sub(1, std::memory_order_relaxed) > 0;
    return skips ? codec::Effort::none : effort;
  }
  void note_attempt(codec::Effort effort, std::size_t message_bytes, std::size_t stored_bytes) noexcept {
    if (effort == codec::Effort::none) return;
    tried_.store(effort, std::memory_order_relaxed);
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
  std::atomic<codec::Effort> tried_{codec::Effort::usual};
};

/// How one topic is recorded. Only what its pointers lead to changes.
struct Stream {
  store::Stream stored;
  msg::MessageType type;
  std::shared_ptr<const Codec> codec;        ///< Null if payloads are stored as they are, with no user code to call.
  const codec::BuiltIn* built_in = nullptr;  ///< `codec`, unless that is a user's own.
  std::unique_ptr<CompressionPause> pause;   ///< Set if `built_in` compresses.
  bool sporadic = false;
  bool declared = false;
  bool store = true;
  bool pose_optional = false;

  const PoseRule* pose = nullptr;             ///< Never null.
  bool reads_pose = false;                    ///< Whether its messages hold a pose, and a rule wants it.
  std::vector<std::string_view> followed_as;  ///< What `latest` rules call it.

  /// Made for a loss, when only a message could tell the codec or type. Its first message makes another of that name.
  bool provisional = false;
  std::unique_ptr<Pulse> pulse = std::make_unique<Pulse>();

  bool announced = false;   ///< Its transport describes it, as ROS 2's do.
  std::size_t variant = 0;  ///< How many streams of other type versions its channel had before it.
  std::unique_ptr<Revisions> revisions = std::make_unique<Revisions>();

  /// What `effort` comes to for its codec.
  [[nodiscard]] codec::Effort effort_for(codec::Effort effort) const noexcept {
    return pause ? std::min(effort, built_in->traits().effort_max) : codec::Effort::usual;
  }
  /// `stored`, with all that its transport has said since.
  [[nodiscard]] const store::Stream& latest() const noexcept { return revisions->latest(stored); }
};

}  // namespace reel::record
