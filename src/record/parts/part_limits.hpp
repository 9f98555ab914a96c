#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "record/admit/entry.hpp"

namespace reel::record {

/// Says where a part ends. It goes by the messages alone, so a backlog moves no boundary. No clock or I/O.
class PartLimits {
 public:
  explicit PartLimits(const RecorderOptions& options) noexcept
      : bytes_max_(options.split_bytes.value_or(UINT64_MAX)),
        time_max_(options.split_time.value_or(os::Duration::max())) {}

  [[nodiscard]] bool has_any() const noexcept { return bytes_max_ < UINT64_MAX || time_max_ < os::Duration::max(); }

  /// How many of `entries` go into this part, which takes none from the number `end_arrival` on, and whose files may
  /// grow by `room` bytes.
  [[nodiscard]] std::size_t fitting(std::span<const Entry* const> entries, std::uint64_t end_arrival,
                                    std::uint64_t room = UINT64_MAX) const noexcept {
    PartLimits trial = *this;
    for (std::size_t count = 0; count < entries.size(); ++count) {
      const Entry& entry = *entries[count];
      if (!entry.is_numbered()) continue;
      const bool is_first = !trial.first_;
      const bool is_alone = trial.bytes_ == 0;
      trial.add(entry);
      const bool overflows = trial.bytes_ > bytes_max_ || entry.published - *trial.first_ >= time_max_;
      const bool lacks_room = trial.bytes_ - bytes_ > room / 2;  // At worst, rows leave their pages half empty.
      if (entry.arrival >= end_arrival || (overflows && !is_first) || (lacks_room && !is_alone)) return count;
    }
    return entries.size();
  }

  void add(const Entry& message) noexcept {
    if (!first_) first_ = message.published;
    bytes_ += message.raw.bytes.size() + (message.envelope ? envelope_bytes : 0);
    for (const EncodedRow& row : message.encoding->rows) bytes_ += row.payload.bytes.size() + row_bytes;
  }
  /// `bytes` is what the part holds already.
  void start_part(std::uint64_t bytes = 0) noexcept {
    bytes_ = bytes;
    first_.reset();
  }

 private:
  std::uint64_t bytes_max_;
  os::Duration time_max_;
  std::uint64_t bytes_ = 0;
  std::optional<os::Time> first_;
};

}  // namespace reel::record
