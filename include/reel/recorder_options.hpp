#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "reel/codec.hpp"
#include "reel/pose.hpp"

namespace reel {

enum class Transport {
  shm,
  lcm,
  zenoh,
  ros2,        ///< ROS 2 on DDS, its default.
  ros2_zenoh,  ///< ROS 2 on rmw_zenoh.
};

/// What to do when the output file exists.
enum class OnExisting {
  backup,           ///< Rename it, with its WAL, to NAME.YYYYmmddHHMMSS.EXT.
  error,            ///< Refuse to start.
  overwrite,        ///< Delete it.
  append,           ///< Add rows to it, and remove none.
  replace_streams,  ///< Drop the streams that this run records, and keep the others. dimos calls this append.
};

/// What to do once a message has been lost or set aside. Either way the run fails.
enum class OnLoss { keep_recording, stop };

/// How the file is written. Either way it survives a power cut.
enum class Storage {
  shared,     ///< Other programs can read it during the run. Each byte reaches the disk twice.
  exclusive,  ///< Other programs must wait for the close. Each byte reaches the disk once.
};

enum class LogLevel { info, warning, error };

/// Where a row's pose comes from. Only messages earlier in the arrival order count, so a backlog changes no pose.
namespace pose {
/// The message's frame in the world frame at the row's time, by the tf tree.
struct Tf {};
/// The pose that the message itself holds.
struct Self {};
/// The pose of another stream's latest message: the one that it holds if its type has one, else its row's.
struct Latest {
  std::string stream;
  /// By row time.
  std::optional<std::chrono::nanoseconds> max_age;
};
struct Identity {};
struct None {};
/// Called with each message and its row time, one call at a time, in arrival order. It holds up the recorder, so return
/// quickly. Nothing, or an exception, counts as a missing pose.
using Function = std::function<std::optional<Pose>(ByteView message, double ts)>;
}  // namespace pose

using PoseRule = std::variant<pose::Tf, pose::Self, pose::Latest, pose::Identity, pose::None, pose::Function>;

struct StreamOptions {
  /// Unset: `delta+cdr` for ROS 2's images and point clouds, `lz4+lcm` for LCM's images, and all else as it came.
  std::shared_ptr<const Codec> codec;
  /// If set, this topic is recorded, and its stream is called by these settings' key.
  std::string topic;
  /// The stream is made even if `topic` stays silent: at the start if its type and codec are known, else on close.
  bool declared = false;
  /// False: its messages only give poses to other streams. The file has neither them nor their losses.
  bool store = true;
  /// The class that dimos opens the stream with, as `module.Class`, if not the usual one for its type.
  std::string python_class;
  PoseRule pose;
  /// A row without a pose is counted, but not warned of.
  bool pose_optional = false;
  /// These override the recorder's bounds of a shared-memory queue.
  std::optional<std::size_t> queue_messages;
  std::optional<std::size_t> queue_bytes;
  /// Kept in the file. A stream that stays silent, or falls under four fifths of it, raises an alarm.
  std::optional<double> expected_rate_hz;
  /// Without an expected rate: it may fall silent without an alarm.
  bool sporadic = false;
  /// The type of its messages, for a topic that names none.
  std::string type;
};

struct LcmOptions {
  /// Empty: LCM_DEFAULT_URL, else `udpm://239.255.76.67:7667`.
  std::string url;
  /// The socket's buffer, which is all the queue that LCM has.
  std::size_t receive_buffer_bytes = std::size_t{64} << 20;
};

/// What is set here overrides `config`, which overrides the defaults that docs/zenoh.md describes.
struct ZenohOptions {
  std::filesystem::path config;
  std::string mode;                  ///< `peer`, `client` or `router`.
  std::vector<std::string> connect;  ///< Endpoints, such as `tcp/192.0.2.1:7447`.
  std::vector<std::string> listen;
  std::optional<bool> multicast;  ///< Whether to scout for peers by multicast.
  std::optional<bool> gossip;     ///< Whether to learn of peers from other peers.
  std::string interface;          ///< The network interface to scout on, or `auto` for all.
  /// How long to keep dialling `connect` at the start.
  std::optional<std::chrono::nanoseconds> connect_timeout;
  std::string scout_addr;  ///< The multicast group and port to scout on, such as `224.0.0.224:7446`.
};

/// Replaces, where it is set, the QoS that a recorder would ask of a ROS 2 topic's publishers, or a play would offer.
struct QosOverride {
  std::string pattern;  ///< A glob of topics, with or without their leading slash.
  std::optional<bool> reliable;
  std::optional<bool> transient_local;
};

/// For both of ROS 2's transports. The environment gives the rest, as it does to a node; docs/ros2.md has the
/// variables.
struct Ros2Options {
  std::vector<QosOverride> qos;  ///< The first that matches a topic decides.
};

struct TfOptions {
  /// `auto` takes world, map or odom from the tf tree. With a ROS 2 transport, that is what `world` means too,
  /// and `/world` names that very frame.
  std::string world_frame = "world";
  /// Stands in for a message that names no frame.
  std::string default_frame = "base_link";
  /// How far a transform's stamp may be from the row's time.
  std::chrono::nanoseconds tolerance = std::chrono::milliseconds(500);
};

struct RecorderOptions {
  std::filesystem::path output;
  /// Globs of the topics to record, with or without their leading slash. Empty: everything.
  std::vector<std::string> include;
  /// Globs of topics to leave out, whatever else matches them.
  std::vector<std::string> exclude;
  /// Where to listen. Empty: record only what is appended.
  std::vector<Transport> from{Transport::shm};
  LcmOptions lcm;
  ZenohOptions zenoh;
  TfOptions tf;
  /// Folders of `.lcm` and `.msg` files, searched recursively, that describe types of your own.
  std::vector<std::filesystem::path> types;
  /// Settings for single streams, by stream name or by topic.
  std::map<std::string, StreamOptions> streams;
  /// An image stream without a codec of its own gets the lossy `jpeg` if its first message is 8-bit colour, or a JPEG.
  bool jpeg_color = false;

  OnExisting on_existing = OnExisting::backup;
  /// If set, only so many of the output's newest backups are kept, the one just made always among them.
  std::optional<std::size_t> keep_backups;
  OnLoss on_loss = OnLoss::keep_recording;
  /// Stop by itself after this long.
  std::optional<std::chrono::nanoseconds> duration;
  Storage storage = Storage::shared;
  /// Stop, with Error(no_space) and a closed file, in time to leave this much of the disk free. 0: never.
  /// Unset: a fiftieth of the file system, up to 256 MiB.
  std::optional<std::uint64_t> min_free_bytes;

  /// With either, the run goes into parts beside `output`: run_part00000001.db and so on for run.db. A part ends before
  /// its messages pass so many bytes, or so long after its first.
  std::optional<std::uint64_t> split_bytes;
  std::optional<std::chrono::nanoseconds> split_time;
  /// Makes it a black box: it keeps so much of the past in memory, and writes it as a part only on snapshot().
  std::optional<std::chrono::nanoseconds> snapshot;
  /// Delete this recording's oldest parts to stay within so many bytes, but none with a mark, nor the last closed one.
  std::optional<std::uint64_t> keep_bytes;
  /// Notes to store with the run. The keys `host`, `reel_version`, `recording` and `part` are reel's own.
  std::map<std::string, std::string> meta;
  /// Let `reel status` and `reel ctl` of the same user reach it, through the shared-memory domain.
  bool remote_control = true;

  /// The budget for messages accepted but not yet committed. Once it is spent, the queues upstream fill.
  std::size_t memory_bytes = std::size_t{512} << 20;
  /// The bounds of each publisher's shared-memory queue. A queue shrinks, with a warning, if memory is short.
  std::size_t queue_messages = 16384;
  std::size_t queue_bytes = std::size_t{64} << 20;
  /// 0: one for each core, from two to eight.
  unsigned encoder_threads = 0;

  /// How long rows gather into one transaction. Under Storage::exclusive, `sync_interval` decides that.
  std::chrono::nanoseconds commit_interval = std::chrono::milliseconds(50);
  /// How long a committed row may wait to reach the device.
  std::chrono::nanoseconds sync_interval = std::chrono::milliseconds(500);
  /// How long shutdown may take.
  std::chrono::nanoseconds drain_timeout = std::chrono::seconds(10);

  /// Told of new streams, losses and stalls as they happen. It is called from the recorder's threads and from
  /// appending ones, possibly at once, and holds up its caller: return quickly. It may call stop() and status(), and no
  /// other member.
  std::function<void(LogLevel, std::string_view)> on_log;

  Ros2Options ros2;

  /// Images and point clouds without a codec of their own get `delta`, which is bit-exact, and which dimos cannot read.
  /// Those of ROS 2 get it anyway.
  bool compact = false;
};

}  // namespace reel
