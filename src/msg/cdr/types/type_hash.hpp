#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "msg/schema/schema.hpp"
#include "os/units.hpp"

namespace reel::msg {

/// Each type's hash covers all that it refers to, so the work can grow with the square of a definition's size.
/// All built-in types together take less than 1 MiB.
inline constexpr std::size_t hashed_bytes_max = 32 * os::mib;

/// Sets the RIHS01 hash of ROS 2 types whose references are resolved. Throws Error(limit_exceeded).
void set_type_hashes(std::span<Type* const> types);

/// Whether `text` is a hash that can be checked. Bags of older releases have none, or a word in its place.
[[nodiscard]] bool is_type_hash(std::string_view text) noexcept;
/// Whether `hash` is that of `type`, as ROS 2 computes it or as the library rosbags does, which differs for `char`.
[[nodiscard]] bool has_type_hash(const Type& type, std::string_view hash);

}  // namespace reel::msg
