#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "reel/recorder_options.hpp"
#include "reel/topics.hpp"
#include "transport/sink.hpp"
#include "transport/source.hpp"

namespace reel::transport {

/// The settings that recording and playing have in common.
struct SinkOptions {
  const LcmOptions& lcm;
  const ZenohOptions& zenoh;
  const Ros2Options& ros2;
  /// Where the subscribers' pace shows only in sending, Port::send() waits for them instead of dropping.
  bool lossless = false;
  std::stop_token stop = {};  ///< A request cuts short the waits of Port::send() and Sink::finish() on ROS 2.
};

/// All that the rest of reel knows of one transport. Its functions throw Error.
struct Entry {
  Transport id;
  std::string_view name;  ///< As `--from` and `--to` spell it.
  std::unique_ptr<Source> (*open_source)(const RecorderOptions& options, const shm::Interest& wanted);
  std::unique_ptr<Sink> (*open_sink)(const SinkOptions& options);
  /// How long after a loss its source may first report that loss.
  os::Duration loss_delay{0};
  bool has_queue = false;  ///< Whether RecorderOptions::queue_bytes bounds a queue of its source.
  bool is_ros2 = false;    ///< It carries only CDR, under ROS 2's names, and its robots follow ROS 2's conventions.
  /// Whether `options` set something that only this transport uses. Null if it has no settings of its own.
  bool (*has_settings)(const RecorderOptions& options) = nullptr;
  /// For people: where its source listens. An empty text says nothing.
  std::vector<std::string> (*places)(const RecorderOptions& options);
  /// For people: completes "playing FILE ...".
  std::string (*medium)();
  /// For people who hear nothing: completes "check that ...". `{connect}` stands for the setting that names a peer.
  std::string (*check)();
  /// For people: that this build lacks its library, and where to get one; empty if it has it. Null if it needs none.
  std::string_view (*absence)() = nullptr;
  /// Lists its topics without subscribing. Null where one has to listen to know them.
  decltype(&list_topics) list = nullptr;
};

/// Entry::absence, for each optional library. Its present.cpp or its absent.cpp is linked.
[[nodiscard]] std::string_view zenoh_absence();
[[nodiscard]] std::string_view dds_absence();

/// Every transport, in the order of Transport.
[[nodiscard]] std::span<const Entry> table() noexcept;
[[nodiscard]] const Entry& entry_of(Transport transport) noexcept;
[[nodiscard]] bool listens_to(const RecorderOptions& options, Transport transport) noexcept;

/// A source for each transport in `options.from`, subscribed to `wanted`. Throws Error.
[[nodiscard]] std::vector<std::unique_ptr<Source>> open_sources(const RecorderOptions& options,
                                                                const shm::Interest& wanted);
/// The longest Entry::loss_delay among them.
[[nodiscard]] os::Duration loss_delay(const RecorderOptions& options) noexcept;

}  // namespace reel::transport
