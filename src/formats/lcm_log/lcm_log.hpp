#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "os/file/fd.hpp"
#include "reel/bytes.hpp"

namespace reel::formats {

/// An event of an LCM log, without its payload.
struct LcmEvent {
  std::int64_t time_us = 0;  ///< The logger's wall clock, which may step either way.
  std::string channel;
  std::size_t size = 0;      ///< Of the payload, all of which is in the file.
  std::uint64_t offset = 0;  ///< Of the payload.
};

/// What precedes the payload of an event, the log's `number`th from 0. Throws Error if no log can hold the event.
[[nodiscard]] Bytes lcm_event_head(std::uint64_t number, std::int64_t time_us, std::string_view channel,
                                   std::size_t payload_bytes);

/// Reads a log as lcm-logger writes it, up to the size that it had when opened, in constant memory.
/// A copy reads the same open file from a place of its own. Use from one thread at a time. Every call throws Error.
class LcmLogReader {
 public:
  explicit LcmLogReader(const std::filesystem::path& path);

  /// The next event, or nothing at the end. Where the file is foreign, damaged or cut short, throws Error(damaged),
  /// which says how many events were good.
  [[nodiscard]] std::optional<LcmEvent> next();
  /// Makes next() start over.
  void rewind() noexcept;

  /// Reads the payload of `event` into the first `event.size` bytes of `into`.
  void read(const LcmEvent& event, std::span<std::byte> into) const;
  [[nodiscard]] Bytes read(const LcmEvent& event) const;

 private:
  [[noreturn]] void fail(std::string_view problem) const;

  std::string name_;  // For errors.
  std::shared_ptr<const os::Fd> fd_;
  std::uint64_t size_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t events_ = 0;
};

}  // namespace reel::formats
