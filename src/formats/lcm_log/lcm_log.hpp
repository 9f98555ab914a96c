#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "formats/log.hpp"
#include "os/file/fd.hpp"
#include "reel/bytes.hpp"

namespace reel::formats {

/// An event of an LCM log, without its payload.
struct LcmEvent {
  std::int64_t time_us = 0;  ///< The logger's wall clock, which may step either way.
  std::string channel;
  std::size_t size = 0;      ///< Of the payload, all of which is in the file.
  std::uint64_t offset = 0;  ///< Of the payload.
  std::uint64_t start = 0;   ///< Of the event. Anything between the last payload and here is damaged.
};

/// What precedes the payload of an event, the log's `number`th from 0. Throws Error if no log can hold the event.
[[nodiscard]] Bytes lcm_event_head(std::uint64_t number, std::int64_t time_us, std::string_view channel,
                                   std::size_t payload_bytes);

/// Reads a log as lcm-logger writes it, up to the size that it had when opened, in constant memory.
/// A copy reads the same open file from a place of its own. Use from one thread at a time. Every call throws Error.
class LcmLogReader {
 public:
  explicit LcmLogReader(const std::filesystem::path& path);

  /// The next whole event, past any damage. Nothing at the end, and after a stop request.
  [[nodiscard]] std::optional<LcmEvent> next(const std::stop_token& stop = {});
  /// Makes next() start over.
  void rewind() noexcept;

  /// Reads the payload of `event` into the first `event.size` bytes of `into`.
  void read(const LcmEvent& event, std::span<std::byte> into) const;
  [[nodiscard]] Bytes read(const LcmEvent& event) const;

  /// Fit for a message.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  [[nodiscard]] ByteView look(std::uint64_t offset, std::size_t bytes);
  [[nodiscard]] std::optional<LcmEvent> event_at(std::uint64_t start);
  [[nodiscard]] std::optional<LcmEvent> find_event(std::uint64_t from, std::uint64_t to, const std::stop_token& stop);
  [[nodiscard]] bool ends_in_wiped_sector(const LcmEvent& event);

  std::string name_;
  std::shared_ptr<const os::Fd> fd_;
  std::uint64_t size_ = 0;
  std::uint64_t offset_ = 0;
  Bytes window_;
  std::uint64_t window_offset_ = 0;
};

/// Whether the file starts as an LCM log does. Do not ask it of what could be a recording.
[[nodiscard]] bool is_lcm_log(const std::filesystem::path& path);
/// Reads each event's header once. Throws Error, also if the file is empty or no log.
[[nodiscard]] std::unique_ptr<Log> open_lcm_log(const std::filesystem::path& path, const std::stop_token& stop);

}  // namespace reel::formats
