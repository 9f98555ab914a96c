// Another program's file of messages: an LCM log, an MCAP file or a ROS 2 bag. Use a log and its walks from one thread
// at a time. Calls throw Error, but not for damage that can be passed over.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "msg/schema/description.hpp"
#include "reel/bytes.hpp"
#include "reel/envelope.hpp"

namespace reel::formats {

/// Each costs a publisher in a play, with its shared memory and descriptors.
inline constexpr std::size_t channels_max = 4096;

/// Several may have one topic and type, as for each of its publishers.
struct Channel {
  std::string topic;
  std::string type;  ///< Empty if the file names none.
  msg::Description description;
  bool latched = false;  ///< A publisher offered it transient-local.
  /// As far as the file told when it was opened. All but the first are 0 if only reading the messages would tell.
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  std::size_t largest_bytes = 0;
  std::int64_t first_ns = 0;  ///< The earliest and the latest reception.
  std::int64_t last_ns = 0;
};

/// Where a payload lies, for a Picker to find it again.
struct Spot {
  std::uint32_t file = 0;   ///< An index into Log::Contents::members, if there are any.
  std::uint64_t block = 0;  ///< What these two mean is up to the format.
  std::uint64_t offset = 0;
};

/// A message, without its payload.
struct LogMessage {
  std::size_t channel = 0;            ///< An index into channels().
  std::chrono::microseconds time{0};  ///< Of its reception, on a wall clock that may step either way.
  std::optional<Envelope> envelope;   ///< An LCM log has none.
  std::size_t size = 0;
  Spot spot;
};

/// A stretch that was skipped, or an end that is missing.
struct Damage {
  std::string text;  ///< A clause for people, with the place and the size: `bytes 100 to 612 of a.mcap are damaged`.
  /// Unix seconds between which the missing messages arrived, as closely as is known.
  double first_ts = 0;
  double last_ts = 0;
};

/// One pass over the messages, in their order of arrival. Every pass over one log gives the same sequence.
class Walk {
 public:
  virtual ~Walk() = default;
  /// Null at the end, and after a stop request. Valid until the next call.
  [[nodiscard]] virtual const LogMessage* next() = 0;
  /// The payload of that message, or at least its first `bytes`. Valid until the next call of either.
  [[nodiscard]] virtual ByteView load(std::size_t bytes = SIZE_MAX) = 0;
};

/// Loads the payloads of one file in any order. It trusts what a walk has checked, and so opens at once.
class Picker {
 public:
  virtual ~Picker() = default;
  /// Valid until the next call. Shorter than `size` if the file no longer has it.
  [[nodiscard]] virtual ByteView load(const Spot& spot, std::size_t size) = 0;
  /// About how much memory it keeps.
  [[nodiscard]] virtual std::size_t held_bytes() const = 0;
};

class Log {
 public:
  /// What is known once it is open.
  struct Contents {
    std::deque<Channel> channels;  ///< It may grow during a walk, without moving any.
    std::int64_t first_ns = 0;     ///< The earliest and the latest reception of any message.
    std::int64_t last_ns = 0;
    std::vector<std::filesystem::path> members;  ///< The files of a bag's folder. Empty for a single file.
    /// MCAP's metadata records, by name and in the file's order.
    std::vector<std::pair<std::string, std::map<std::string, std::string>>> metadata;
    std::map<std::string, std::string> notes;  ///< A bag's custom data, and its ROS distribution.
    std::vector<std::string> notices;          ///< For people: what the file holds and reel does not read.
    std::vector<Damage> damage;                ///< It grows when a walk meets more, and has each once.
  };

  virtual ~Log() = default;
  [[nodiscard]] virtual const Contents& contents() const = 0;
  /// The log must outlive the walk. Several may be under way.
  [[nodiscard]] virtual std::unique_ptr<Walk> walk(std::stop_token stop) = 0;
};

}  // namespace reel::formats
