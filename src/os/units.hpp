#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "os/clock.hpp"

namespace reel::os {

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = 1024 * kib;
inline constexpr std::uint64_t gib = 1024 * mib;

constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t unit) { return (bytes + unit - 1) / unit * unit; }

/// "512MiB", "1.5 GB", "64k" or a number of bytes, in any letter case. Throws Error(invalid_argument).
[[nodiscard]] std::uint64_t parse_size(std::string_view text);
/// "250ms", "2 min", "1.5h" or a number of seconds, in any letter case. Throws Error(invalid_argument).
[[nodiscard]] Duration parse_duration(std::string_view text);

/// For people: "22,500".
[[nodiscard]] std::string format_count(std::uint64_t count);
/// For people: "1 message", "22,500 messages".
[[nodiscard]] std::string format_count(std::uint64_t count, const char* noun);
/// For people: "329 B", "64.0 MiB".
[[nodiscard]] std::string format_size(std::uint64_t bytes);
/// For people: "250 ms", "10.0 s", "1:02:03", "4.5 days".
[[nodiscard]] std::string format_duration(Duration duration);
/// The same, also for more than a Duration holds.
[[nodiscard]] std::string format_seconds(double seconds);
/// For people, of any number of Unix seconds: "2026-01-31 12:00:00 UTC".
[[nodiscard]] std::string format_date(double ts);

}  // namespace reel::os
