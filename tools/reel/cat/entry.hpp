#pragma once

#include <cstddef>
#include <string>

#include <fmt/format.h>

#include "msg/message_type.hpp"
#include "reel/recording.hpp"

namespace reel::cli {

/// A longer array is shortened in JSON, and is no flat field in CSV. A covariance has 36 elements.
inline constexpr std::size_t short_array_max = 64;

/// A row as `cat` shows it. It borrows from the row.
struct CatEntry {
  const Row& row;
  ByteView message;  ///< Decoded, unless `problem` says why not.
  msg::Value value;  ///< Missing unless it is a whole message of a known type.
  std::string problem;
  std::string file;  ///< Where its picture or cloud was written.
};

/// A string of either width, as UTF-8.
[[nodiscard]] inline std::string string_text(const msg::Field& field, const msg::Value& value) {
  return field.kind == msg::Kind::wstring ? *value.wide_string() : std::string(*value.string());
}

/// The shortest decimal text that reads back as the same number. `field` is not text or a struct.
[[nodiscard]] inline std::string number_text(const msg::Field& field, const msg::Value& value) {
  if (field.kind == msg::Kind::boolean) return *value.integer() != 0 ? "true" : "false";
  if (field.kind == msg::Kind::float32) return fmt::format("{}", static_cast<float>(*value.real()));
  if (field.kind == msg::Kind::uint64) return std::to_string(*value.uint64());
  return field.kind == msg::Kind::float64 ? fmt::format("{}", *value.real()) : std::to_string(*value.integer());
}

}  // namespace reel::cli
