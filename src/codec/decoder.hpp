#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/codec.hpp"

namespace reel::codec {

/// Turns stored payloads back into messages, by the names of their codecs. Use from one thread at a time.
class Decoder {
 public:
  enum class Jpeg {
    keep,    ///< As an image with the encoding `jpeg`, which is a message that dimos decodes.
    expand,  ///< To `rgb8`.
    /// Kept only where dimos will decode it. No ROS node takes an image with the encoding `jpeg`.
    for_subscribers,
  };

  /// The codecs in `own` come before the built-in ones.
  Decoder(std::vector<std::shared_ptr<const Codec>> own, Jpeg jpeg) : own_(std::move(own)), jpeg_(jpeg) {}

  [[nodiscard]] bool knows(std::string_view codec) const;
  /// The result is `stored` itself, or valid until the next call. Throws Error, naming `stream`.
  [[nodiscard]] ByteView decode(std::string_view stream, std::string_view codec, ByteView stored);
  /// What the last decode() has made, if it had to. Its view then stays valid for as long as this does.
  [[nodiscard]] Bytes take_message() { return std::move(message_); }

 private:
  [[nodiscard]] const Codec* find_own(std::string_view codec) const;
  [[nodiscard]] ByteView peel(std::string_view codec, ByteView stored);

  std::vector<std::shared_ptr<const Codec>> own_;
  Jpeg jpeg_;
  Bytes message_;
  std::optional<std::string> plain_;  ///< The last codec that was found to store messages as they are.
};

}  // namespace reel::codec
