#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

#include "msg/schema/type_book.hpp"
#include "transport/source.hpp"

namespace reel::cli {

/// The most types, and versions of a type, that `echo` decodes in one run.
inline constexpr std::size_t decoded_types_max = 4096;

struct LineStyle {
  bool json = false;
  bool full = false;  ///< Shorten no array and no payload.
};

/// Makes `echo`'s line for each message. Logs once for each type why its messages are not decoded.
class MessageLines {
 public:
  /// `folders` are those of `--types`. Throws Error.
  MessageLines(std::span<const std::filesystem::path> folders, LineStyle style) : book_(folders), style_(style) {}

  /// With its newline. `from` is the transport to name, or empty.
  [[nodiscard]] std::string line(const transport::Sample& sample, std::string_view from);

 private:
  struct Known {
    msg::MessageType type;
    bool is_explained = false;
  };

  /// Missing unless the sample is a whole message of a known type.
  [[nodiscard]] msg::Value decode(const transport::Sample& sample, std::string_view type);
  [[nodiscard]] std::string why_undecoded(const msg::MessageType& type, ByteView payload) const;

  msg::TypeBook book_;
  LineStyle style_;
  std::map<std::tuple<std::string, std::string>, Known, std::less<>> known_;  // By name and hash.
  bool is_full_ = false;
};

}  // namespace reel::cli
