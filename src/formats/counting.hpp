// What the readers share in filling a log's Contents.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "formats/log.hpp"
#include "reel/error.hpp"

namespace reel::formats {

/// So many damaged stretches of a file are named. One more entry stands for the rest.
inline constexpr std::size_t damage_max = 100;

/// `is_first` in the whole log.
void count_message(Log::Contents& contents, std::size_t channel, std::int64_t time_ns, std::size_t size, bool is_first);

/// The two times may come in either order.
[[nodiscard]] Damage damage_between(std::string text, std::int64_t one_ns, std::int64_t other_ns);
/// `name` is the file's, fit for a message.
void add_damage(Log::Contents& contents, Damage damage, const std::string& name);

/// For a file that no longer holds what it did when it was opened.
[[nodiscard]] Error changed(const std::string& name);

}  // namespace reel::formats
